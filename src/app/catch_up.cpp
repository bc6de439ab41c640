#include "app/catch_up.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "postgres/positions.h"
#include "postgres/slot.h"
#include "redis/store.h"

namespace freshet::app {
namespace {

using namespace std::chrono_literals;

/// One byte past the barrier, and a commit to get there: a watermark that a dead follower left cannot cover that, nor
/// can one whose follower has yet to look at its rules and the schema.
protocol::Position take_target(postgres::Positions& positions) {
  positions.ask_for_review();
  protocol::Position target = positions.barrier().position;
  ++target.offset;
  positions.nudge();
  return target;
}

std::string explain_wait(const std::optional<postgres::Slot>& slot, const std::optional<protocol::Watermark>& mark,
                         const protocol::Position& target) {
  if (!slot) return "the database has no replication slot. Run `freshet setup`, then `freshet run`.";
  if (slot->reader == 0) return "no follower is running. Start `freshet run`.";
  if (!mark || mark->era != target.era)
    return "the follower has not written to this Redis. See its log, and its [redis] url.";
  if (covers(mark->applied_position(), target)) return "a sweep is still under way. Wait longer, or raise sweep_rate.";
  return fmt::format("the follower is {} of log behind. Wait longer, or see its log.",
                     format_bytes(target.offset - mark->applied));
}

}  // namespace

std::optional<protocol::Watermark> read_watermark(protocol::Store& store) {
  try {
    return protocol::Watermark::decode(store.read_watermark());
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

std::optional<std::string> wait_for_follower(const Config& config, Millis timeout) {
  const Instant deadline = now() + timeout;
  // A server that hangs must not make the wait much longer than was asked for.
  constexpr Duration kGrace = 1s;
  postgres::Connection connection({.url = config.source_url, .deadline = deadline + 2 * kGrace});
  redis::Store store(config.redis, config.name, std::clamp<Duration>(timeout, kGrace, 5s));
  postgres::Positions positions(connection);
  protocol::Position target = take_target(positions);
  for (Duration pause = 500us;; pause = std::min<Duration>(pause * 5 / 4, 50ms)) {
    const std::optional<protocol::Watermark> mark = read_watermark(store);
    if (mark && covers(mark->swept_position(), target)) return std::nullopt;
    if (now() >= deadline) return explain_wait(read_slot(connection, config.name), mark, target);
    if (mark && mark->era != target.era && positions.barrier().position.era != target.era)
      target = take_target(positions);
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace freshet::app
