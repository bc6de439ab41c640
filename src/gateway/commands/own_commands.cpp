#include "gateway/commands/own_commands.h"

#include <fmt/core.h>

#include "client/token.h"
#include "gateway/commands/levels.h"
#include "gateway/commands/replies.h"

namespace freshet::gateway {
namespace {

void set_freshness(const Call& call) {
  if (const std::optional<model::Level>& level = call.caller->freshness; call.request.size() == 1)
    return call.answer(value_reply(level ? level_text(*level) : "default", false));
  const std::optional<model::Level> level = read_level(std::span(call.request).subspan(1));
  if (!level) return call.answer(error_reply(fmt::format("ERR FRESHET.FRESHNESS takes {}", kLevelWords)));
  call.caller->freshness = level;
  call.answer(kOk);
}

}  // namespace

struct OwnCommands::Flush {
  Call call;
  Instant deadline;
  std::optional<redis::BacklogState> first;  ///< When the request came.

  /// The reply, once there is one.
  std::string outcome(const redis::BacklogState& state) {
    if (!first) first = state;
    if (first->newest && state.oldest && *state.oldest <= *first->newest) {
      if (now() < deadline) return {};
      return error_reply(
          fmt::format("TIMEOUT the backlog still has {}. See `freshet status`.", counted(state.entries, "write")));
    }
    const std::optional<model::EntryId> own = std::exchange(call.caller->first_unflushed, std::nullopt);
    const auto is_since = [&](const auto& id) { return id && state.last_refused >= id; };
    if (!is_since(own) && !is_since(first->oldest)) return std::string(kOk);
    return error_reply(
        "DEADLETTER SQL refused at least one write, and has all the others. See `freshet dead-letters`.");
  }
};

void OwnCommands::serve(CommandRole role, const Call& call) {
  if (role == CommandRole::freshness) return set_freshness(call);
  if (role == CommandRole::position) return give_position(call);
  if (role == CommandRole::flush_backlog) return begin_flush(call);
  call.answer(error_reply("ERR the gateway has no code for this command"));
}

void OwnCommands::give_position(const Call& call) {
  const auto token = std::make_shared<std::string>();
  lookers_.run(
      call.caller.get(),
      [this, token](Instant) {
        services_.cache.require_one_primary({.kind = model::Level::Kind::latest});
        *token = client::token_text(services_.cache.barrier());
      },
      [call, token](std::string_view error) { call.answer(error.empty() ? value_reply(*token, false) : error); });
}

void OwnCommands::begin_flush(const Call& call) {
  constexpr std::uint32_t kDefaultMillis = 30'000;
  const auto millis = call.request.size() == 1 ? kDefaultMillis : parse_integer<std::uint32_t>(call.request[1]);
  if (!millis || call.request.size() > 2)
    return call.answer(error_reply("ERR FRESHET.FLUSH takes nothing, or the most milliseconds to wait"));
  if (services_.flush_worker != nullptr) {
    write_behind::FlushBell& bell = services_.flush_worker->bell();
    const auto heard = [this] {
      ++batches_;
      look_again();
    };
    if (!listening_) listening_ = bell.listen([this, heard] { loop_.post(heard); });
    bell.hurry();
  }
  look_at_backlog(std::make_shared<Flush>(Flush{call, now() + Millis(*millis)}));
}

void OwnCommands::look_at_backlog(const std::shared_ptr<Flush>& flush) {
  redis::Pipeline pipeline;
  backlog_.add_state(pipeline);
  upstreams_.reading().ask(pipeline, [this, flush, batches = batches_](std::span<redis::Reply> replies) {
    std::string reply = first_error(replies);
    try {
      if (reply.empty()) reply = flush->outcome(redis::BacklogKeys::read_state(replies));
    } catch (const Error& error) {
      reply = error_reply(error);
    }
    if (!reply.empty() || flush->call.caller->closed()) return flush->call.answer(reply);
    batches == batches_ ? await_batch(flush) : look_at_backlog(flush);
  });
}

void OwnCommands::await_batch(const std::shared_ptr<Flush>& flush) {
  flushes_.push_back(flush);
  if (std::exchange(has_timer_, true)) return;
  // Nothing tells of a batch that another process has flushed.
  loop_.after(Millis(10), [this] {
    has_timer_ = false;
    look_again();
  });
}

void OwnCommands::look_again() {
  for (const std::shared_ptr<Flush>& flush : std::exchange(flushes_, {})) look_at_backlog(flush);
}

}  // namespace freshet::gateway
