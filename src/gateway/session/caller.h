#pragma once

#include <memory>
#include <optional>

#include "gateway/cache_aside/key_notes.h"
#include "gateway/io/turns.h"
#include "gateway/upstream/upstream_connection.h"
#include "model/store/backlog.h"
#include "rules/rule.h"

namespace freshet::gateway {

/// A client's connection, as the code that serves its requests needs it. Only for the loop's thread.
class Caller {
 public:
  virtual ~Caller() = default;

  Login login;  ///< Neither it nor the next changes while a request is being served.
  std::optional<model::Level> freshness;
  std::optional<model::EntryId> first_unflushed;  ///< Of its write-behind writes since its last FRESHET.FLUSH.
  KeyNotes notes;
  Turns turns;  ///< Of its writes to cache-aside keys.

  const model::Level& level_for(const rules::Rule& rule) const { return freshness ? *freshness : rule.freshness; }

  /// Has Redis run a command as this client's own.
  virtual void pass(const redis::Request& request, UpstreamConnection::OnFrame on_reply) = 0;

  void answer(std::uint64_t request, std::string_view reply) {
    note_answer(request, reply);
    go_on();
  }

  /// The halves of answer(), for one who has several.
  virtual void note_answer(std::uint64_t request, std::string_view reply) = 0;
  virtual void go_on() = 0;

  virtual bool closed() const = 0;
  /// The bytes of its replies that have yet to leave.
  virtual std::size_t unsent() const = 0;
};

/// A request that is to be answered, once.
struct Call {
  std::shared_ptr<Caller> caller;
  std::uint64_t number = 0;
  redis::Request request;

  void answer(std::string_view reply) const { caller->answer(number, reply); }
};

}  // namespace freshet::gateway
