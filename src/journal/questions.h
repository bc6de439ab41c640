#pragma once

#include <stop_token>
#include <string>
#include <thread>

#include "journal/recall.h"
#include "redis/store/notes.h"
#include "redis/store/requests.h"

// Only the leader has a journal worth reading, and it keeps that in memory. Other processes reach it through Redis,
// which is all that they are sure to share: they add a question to a list, and the leader leaves a note in answer.
namespace freshet::journal {

/// While this process leads, it answers questions, from construction to destruction. While the process is kept from
/// leading, it leaves a note that says why. It has a thread of its own, so a follower that is stuck can still be asked.
class Answerer {
 public:
  /// `name` is the follower's. `journal` must outlive this.
  Answerer(Journal& journal, const redis::Endpoint& endpoint, std::string_view name);

 private:
  void serve(const std::stop_token& stop);
  void take(const model::Request& request);

  Journal& journal_;
  redis::Requests questions_;
  redis::Notes notes_;
  std::jthread thread_;
};

/// Asks the leader. Thread-safe.
class Asker {
 public:
  /// `own` is this process's journal, or null. It must outlive this.
  Asker(const redis::Endpoint& endpoint, std::string_view name, const Journal* own = nullptr);

  /// These two wait for up to two seconds, and throw Error, whose message is a sentence.
  History recall(const Topic& topic);
  Activity summarize(const FunctionShapes& functions);

  /// If it cannot, it only logs that.
  void tell(const PurgeNews& news);

  /// For a caller that has found that nobody leads: why, with the fix.
  std::string why_no_leader();

 private:
  bool leads() const { return own_ != nullptr && own_->follower_state().role == follower::Role::leader; }

  template <class Answer>
  Answer ask(std::string_view kind, nlohmann::json question);

  const Journal* own_;
  redis::Requests questions_;
  redis::Notes notes_;
};

}  // namespace freshet::journal
