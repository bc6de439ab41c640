#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "gateway/io/event_loop.h"
#include "gateway/session/caller.h"

namespace freshet::gateway {

/// Threads for work that blocks, started as they are needed. Only the loop's thread may call it.
class Workers {
 public:
  using Work = std::function<void(Instant deadline)>;
  /// `error` is a reply; it is empty if the work ran and did not throw.
  using Then = std::function<void(std::string_view error)>;

  /// Work that is still queued after `timeout` is refused. `kind` is for that message. One owner has no more than
  /// `share` pieces queued or running; its others wait for those.
  Workers(EventLoop& loop, std::string kind, std::size_t threads, std::size_t share, Millis timeout)
      : loop_(loop), kind_(std::move(kind)), most_threads_(threads), share_(share), timeout_(timeout) {}

  /// Runs `work` on another thread, and then `then` on the loop's. Both are destroyed on the loop's. `then` must
  /// keep `owner` alive. Work for several clients has none.
  void run(const Caller* owner, Work work, Then then);

  /// Whether work of `owner`'s would begin at once.
  bool has_room(const Caller* owner) const {
    const auto known = owners_.find(owner);
    return unfinished_ < most_threads_ && (known == owners_.end() || known->second.begun < share_);
  }

  /// Waits for the work that is running, and drops the rest.
  void stop();

 private:
  struct Job {
    const Caller* owner = nullptr;
    Work work;
    Then then;
    Instant deadline;  ///< For it to begin.
  };

  struct Owner {
    std::size_t begun = 0;
    std::deque<Job> waiting;
  };

  void begin(Job job);
  void end(const Job& job, std::string_view error);
  void serve(const std::stop_token& stop);
  std::string perform(const Job& job) const;
  std::string too_busy() const;

  EventLoop& loop_;
  std::string kind_;
  std::size_t most_threads_;
  std::size_t share_;
  Millis timeout_;
  std::unordered_map<const Caller*, Owner> owners_;
  std::size_t unfinished_ = 0;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<Job> jobs_;
  std::size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace freshet::gateway
