#include <freshet/strategies.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/log.h"
#include "base/occasional_log.h"
#include "client/arguments.h"
#include "model/guard.h"
#include "redis/store/commands.h"
#include "redis/store/delete_queue.h"

namespace freshet::strategies {
namespace {

void check_options(const Options& options) {
  client::require_name(options.name);
  client::require_duration("ttl", options.ttl);
  client::require_duration("delay", options.delay, Millis(0));
  client::require_duration("redis_timeout", options.redis_timeout);
}

}  // namespace

struct ClassicCache::State {
  explicit State(const Options& chosen)
      : options(chosen),
        redis(redis::Endpoint::parse(chosen.redis_url), chosen.redis_timeout),
        queue(redis, chosen.name) {
    if (options.strategy == Strategy::double_delete_queued) {
      worker = std::jthread([this](const std::stop_token& stop) { work_off_queue(stop); });
    }
  }

  void work_off_queue(const std::stop_token& stop) {
    // Looking at least once in each delay finds a new entry before it is due, whoever queued it.
    const Millis longest = std::clamp(options.delay, Millis(5), Millis(250));
    const auto report = log_now_and_then("the queued deletes have to wait");
    for (Millis pause{}; sleep_unless_stopped(pause, stop);) {
      try {
        pause = std::min(queue.work().value_or(longest), longest);
      } catch (const Error& error) {
        report(error);
        pause = Millis(250);
      }
    }
  }

  redis::Pipeline set(redis::Pipeline pipeline, std::string_view key, std::string_view value) const {
    pipeline.add({"SET", key, value, "PX", std::to_string(options.ttl.count())});
    return pipeline;
  }

  // During a migration a freshet::Cache reads the same keys, and its guard may hold "no such row" or a lease.
  void remove(std::string_view key) {
    redis::Pipeline pipeline;
    redis::add_unlink(pipeline, std::array{std::string(key)});
    redis.run(pipeline);
  }

  void replace(std::string_view key, std::string_view value) {
    redis.run(set(redis::Pipeline().add({"UNLINK", model::guard_key(key)}), key, value));
  }

  void before_update(std::string_view key) {
    using enum Strategy;
    const Strategy strategy = options.strategy;
    if (strategy == delete_before || strategy == double_delete || strategy == double_delete_queued) remove(key);
  }

  /// `value` is nothing if the row is gone, or if the update threw.
  void after_update(std::string_view key, const Value& value) {
    using enum Strategy;
    const Strategy strategy = options.strategy;
    if (strategy == ttl_only || strategy == delete_before) return;
    if (strategy == overwrite && value) {
      replace(key, *value);
      return;
    }
    // A full queue makes the writer wait instead.
    if (strategy == double_delete_queued && queue.add(key, options.delay)) return;
    if (strategy == double_delete || strategy == double_delete_queued) std::this_thread::sleep_for(options.delay);
    remove(key);
  }

  Options options;
  redis::Client redis;
  redis::DeleteQueue queue;
  std::jthread worker;
};

ClassicCache::ClassicCache(const Options& options) {
  check_options(options);
  state_ = std::make_shared<State>(options);
}

Value ClassicCache::get(std::string_view key, const Loader& loader) const {
  client::require_key(key);
  const auto ask = [this](const redis::Pipeline& pipeline) {
    try {
      return std::move(state_->redis.run_unless_down(pipeline).front());
    } catch (const Error&) {
      return redis::Reply();
    }
  };
  redis::Reply cached = ask(redis::Pipeline().add({"GET", key}));
  if (cached.type != redis::Reply::Type::null) return std::move(cached.text);
  Value loaded = loader({.key = std::string(key)});
  if (loaded) ask(state_->set({}, key, *loaded));
  return loaded;
}

void ClassicCache::write(std::string_view key, const std::function<Value()>& update) const {
  client::require_key(key);
  state_->before_update(key);
  Value value;
  try {
    value = update();
  } catch (...) {
    try {
      state_->after_update(key, std::nullopt);
    } catch (const Error& error) {
      log::debug("the update failed, and so did its delete: {}", error.what());
    }
    throw;
  }
  state_->after_update(key, value);
}

}  // namespace freshet::strategies
