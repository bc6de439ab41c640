#include "daemon/sync.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "drivers/drivers.h"
#include "follower/takeover/rule_drift.h"
#include "journal/questions.h"
#include "model/merged_watermark.h"
#include "model/record.h"
#include "redis/client/topology.h"
#include "redis/store/requests.h"
#include "redis/store/store.h"

namespace freshet::daemon {
namespace {

using namespace std::chrono_literals;

/// What a watermark must say. One that a dead follower left is not enough, nor one whose follower has yet to look at
/// its rules and the schema.
class Target {
 public:
  /// With `has_memo`, the follower must also have taken the requests for shapes, which it does after each sample.
  Target(db::Source& source, model::Store& store, bool has_memo) {
    const std::optional<model::Position> marked = source.mark_log();
    if (!marked || has_memo) time_ = store.time();
    position_ = marked ? *marked : source.barrier();
  }

  const model::Position& position() const { return position_; }

  bool is_met_by(const model::Watermark& mark) const {
    // With no mark in the log, `swept` can be at its end from before, so only a later sample shows a live follower.
    return covers(mark.swept_position(), position_) && speaks_for_every_slot(mark) && mark.purging.empty() &&
           mark.new_shapes == 0 && (!time_ || mark.as_of >= *time_);
  }

 private:
  model::Position position_;
  std::optional<Micros> time_;
};

/// Whether `max_staleness` holds back keys of the commits before `target`, all of which the follower has read.
bool is_put_off(const model::Watermark& mark, const model::Position& target) {
  return covers(mark.applied_position(), target) &&
         std::ranges::any_of(mark.deferred, [&](const auto& entry) { return entry.second.applied < target.offset; });
}

/// Asks the leader not to wait out `max_staleness`.
class Hurry {
 public:
  explicit Hurry(const config::Config& config) : requests_(config.redis, config.name) {}

  void ask_if_needed(const std::optional<model::Watermark>& mark, const model::Position& target) {
    if (!mark || !is_put_off(*mark, target) || now() < next_) return;
    next_ = now() + 250ms;
    try {
      requests_.send({std::string(model::Request::kHurry), model::fixed_hex(target.offset)});
    } catch (const Error& error) {
      // An account that may only read can still wait.
      if (!std::exchange(warned_, true))
        log::warning("waiting out max_staleness, since the follower cannot be asked to hurry: {}", error.what());
    }
  }

 private:
  redis::Requests requests_;
  Instant next_{};
  bool warned_ = false;
};

std::optional<follower::Drift> read_drift(follower::DriftProbe& probe, model::Store& store,
                                          const std::optional<model::Watermark>& mark, const config::Config& config) {
  std::optional<follower::Drift> drift = mark ? probe.read(store, *mark) : std::nullopt;
  if (drift && config.memo && !drift->shapes.is_on)
    drift->unfollowed.push_back(config.memo->where +
                                ": the leader has no [memo]. Reload each `freshet run` with the same config.");
  return drift;
}

std::string explain_wait(const config::Config& config, db::Source& source, const std::optional<model::Watermark>& mark,
                         const std::optional<follower::Drift>& drift, const model::Position& target) {
  const std::optional<db::LogState> log = source.log_state(0);
  if (!log) return "the database has no replication slot. Run `freshet setup`, then `freshet run`.";
  if (!log->leader) return journal::Asker(config.redis, config.name).why_no_leader();
  if (!mark || mark->era != target.era)
    return "the follower has not written to this Redis. See its log, and its [redis] url.";
  if (drift && !drift->unfollowed.empty()) return join(drift->all(), "\n");
  if (!covers(mark->applied_position(), target)) {
    return fmt::format("the follower is {} of log behind. Wait longer, or see its log.",
                       format_bytes(source.log_between(mark->applied, target.offset)));
  }
  if (!speaks_for_every_slot(*mark)) {
    return "some of the cluster's slots are moving, or are yet to be purged. Wait longer, or finish the resharding.";
  }
  if (mark->new_shapes > 0) return "the follower is still reading new queries of cached functions. Wait longer.";
  if (is_put_off(*mark, target)) return "max_staleness still holds some keys back. Wait longer.";
  if (covers(mark->swept_position(), target) && mark->purging.empty()) return "the follower is stuck. See its log.";
  return "a sweep is still under way. Wait longer, or raise sweep_rate.";
}

}  // namespace

std::optional<model::Watermark> read_watermark(model::Store& store) {
  try {
    return model::Watermark::decode(store.read_watermark());
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

std::optional<std::string> wait_for_follower(const config::Config& config, Millis timeout) {
  const Instant deadline = now() + timeout;
  // A server that hangs must not make the wait much longer than was asked for.
  constexpr Duration kGrace = 1s;
  const std::unique_ptr<db::Source> source = drivers::open_source(config, {.deadline = deadline + 2 * kGrace});
  const auto open = [&] {
    return redis::open_store(config.redis, config.name, std::clamp<Duration>(timeout, kGrace, 5s));
  };
  std::unique_ptr<model::Store> store;
  std::optional<Target> target;
  follower::DriftProbe probe(config.rules);
  Hurry hurry(config);
  bool said_why = false;

  for (Duration pause = 500us;; pause = std::min<Duration>(pause * 5 / 4, 50ms)) {
    try {
      if (!store) {
        store = open();
        target.emplace(*source, *store, config.memo != nullptr);
      }
      const std::optional<model::Watermark> mark = read_watermark(*store);
      const std::optional<follower::Drift> drift = read_drift(probe, *store, mark, config);
      if (drift && target->is_met_by(*mark)) {
        if (drift->unfollowed.empty()) {
          for (const std::string& message : drift->surplus) log::warning("{}", message);
          return std::nullopt;
        }
        // In a rolling deploy, a follower that has these rules is about to take over.
        if (!std::exchange(said_why, true)) log::info("waiting for a leader that has this config's rules");
      }
      if (now() >= deadline) return explain_wait(config, *source, mark, drift, target->position());
      hurry.ask_if_needed(mark, target->position());
      const std::string& era = target->position().era;
      if (mark && mark->era != era && source->barrier().era != era)
        target.emplace(*source, *store, config.memo != nullptr);
    } catch (const Error&) {
      // Sentinels and clusters find another primary by themselves. If none has ever answered, the URL may be wrong.
      if (!config.redis.topology || !config.redis.topology->has_answered() || now() >= deadline) throw;
      store.reset();
      pause = 50ms;
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace freshet::daemon
