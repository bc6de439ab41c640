#include <freshet/freshet.h>

#include <unordered_map>

#include "base/occasional_log.h"
#include "client/arguments.h"
#include "client/token.h"
#include "reader/reader.h"
#include "redis/store/fill_store.h"
#include "redis/tracking/near_feeds.h"

namespace freshet {
namespace {

void check_options(const Options& options) {
  client::require_name(options.name);
  client::require_duration("timeout", options.timeout);
  client::require_duration("redis_timeout", options.redis_timeout);
  client::require_duration("follower_wait", options.follower_wait, Millis(0));
  client::require_duration("fill_wait", options.fill_wait, Millis(0));
  client::require_duration("fill_window", options.fill_window);
  if (options.max_loads == 0) throw ConfigError("max_loads is 0, so nothing could be loaded. Make it at least 1.");
  if (options.near_memory != 0 && options.near_memory < reader::NearCache::kLeastMemory) {
    throw ConfigError(fmt::format("near_memory is {} bytes, too few to keep anything. Make it 0, or at least {}.",
                                  options.near_memory, reader::NearCache::kLeastMemory));
  }
}

/// Waiting takes up to half of a read's time. A request that hangs after that must still leave some for the load.
Millis redis_timeout(const Options& options) {
  return std::clamp(options.timeout / 4, Millis(1), options.redis_timeout);
}

reader::ReaderOptions reader_options(const Options& options, redis::NearFeeds* near) {
  reader::ReaderOptions result{
      .on_error = options.on_error ? options.on_error : log_now_and_then("going on without the cache"),
      .max_loads = options.max_loads,
      .timeout = options.timeout,
      .follower_wait = options.follower_wait,
      .fill_wait = options.fill_wait,
      .fill_window = options.fill_window,
      .near = near == nullptr ? nullptr : &near->cache()};
  if (options.position) result.barrier = [source = options.position] { return client::from_token(source()); };
  return result;
}

Miss miss_for(std::string_view key, const reader::LoadRequest& request) {
  Miss miss{.key = std::string(key), .deadline = request.deadline};
  if (request.replica_floor) miss.replica_position = client::to_token(*request.replica_floor);
  return miss;
}

}  // namespace

struct Cache::State {
  explicit State(const Options& options)
      : has_positions(options.position != nullptr),
        endpoint(redis::Endpoint::parse(options.redis_url)),
        store(redis::open_fill_store(endpoint, options.name, redis_timeout(options))),
        near(open_near(options)),
        reader(*store, clock, reader_options(options, near.get())) {}

  // Its threads report to the reader.
  ~State() { near.reset(); }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  std::unique_ptr<redis::NearFeeds> open_near(const Options& options) {
    if (options.near_memory == 0) return nullptr;
    return std::make_unique<redis::NearFeeds>(redis::NearFeeds::Options{
        endpoint, options.name, redis_timeout(options), {options.near_memory}, [this](const std::exception& error) {
          reader.note(error);
        }});
  }

  model::Level level_of(const Freshness& freshness) const {
    using Kind = model::Level::Kind;
    if (freshness.kind_ == Freshness::Kind::eventual) return {Kind::eventual};
    if (freshness.kind_ == Freshness::Kind::within) return {Kind::within, freshness.age_};
    if (freshness.kind_ == Freshness::Kind::after) return {Kind::after, {}, client::from_token(*freshness.position_)};
    if (!has_positions) {
      throw ConfigError("Freshness::latest() needs Options::position. Set it to sql::Database::position_source().");
    }
    return {Kind::latest};
  }

  std::vector<Value> read(model::FillStore::Keys keys, const reader::Load& load, const ReadOptions& options) {
    client::require_duration("ttl", options.ttl);
    for (const std::string_view key : keys) client::require_key(key);
    return reader.read(keys, load, level_of(options.freshness), options.ttl);
  }

  /// The short way to a near hit, with no Read. Returns whether it has set `value`.
  bool recall(std::string_view key, const ReadOptions& options, Value& value) {
    if (!near || options.freshness.kind_ == Freshness::Kind::latest) return false;
    client::require_duration("ttl", options.ttl);
    if (near->cache().find({key}, level_of(options.freshness), value) != model::Verdict::fresh) return false;
    recalled.own().fetch_add(1, std::memory_order_relaxed);
    return true;
  }

  reader::StripedCount recalled;
  bool has_positions;
  SteadyClock clock;
  redis::Endpoint endpoint;
  std::unique_ptr<model::FillStore> store;
  std::unique_ptr<redis::NearFeeds> near;  ///< May be null.
  reader::Reader reader;
};

Cache::Cache(const Options& options) {
  check_options(options);
  state_ = std::make_shared<State>(options);
}

Value Cache::get(std::string_view key, const Loader& loader, const ReadOptions& options) const {
  if (Value value; state_->recall(key, options, value)) return value;
  const auto load = [&loader](const reader::LoadRequest& request) {
    std::vector<Value> values;
    values.push_back(loader(miss_for(request.keys.front(), request)));
    return values;
  };
  return std::move(state_->read({&key, 1}, load, options).front());
}

std::vector<Value> Cache::get_many(const std::vector<std::string>& keys, const BatchLoader& loader,
                                   const ReadOptions& options) const {
  if (keys.size() > kMaxBatch) {
    throw ConfigError(fmt::format("get_many was given {} keys. Pass at most {} at a time.", keys.size(), kMaxBatch));
  }
  if (keys.empty()) return {};
  std::vector<std::string_view> distinct;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const std::string& key : keys) {
    if (places.try_emplace(key, distinct.size()).second) distinct.emplace_back(key);
  }
  const auto load = [&loader](const reader::LoadRequest& request) {
    std::vector<Miss> misses;
    for (const std::string_view key : request.keys) misses.push_back(miss_for(key, request));
    return loader(misses);
  };
  std::vector<Value> found = state_->read(distinct, load, options);
  if (distinct.size() == keys.size()) return found;
  std::vector<Value> values;
  values.reserve(keys.size());
  for (const std::string& key : keys) values.push_back(found[places.at(key)]);
  return values;
}

bool Cache::write(const std::vector<std::string>& keys, const std::function<void()>& update) const {
  for (const std::string& key : keys) client::require_key(key);
  const auto try_to_invalidate = [&] {
    try {
      invalidate(keys);
      return true;
    } catch (const Error& error) {
      state_->reader.note(error);
      return false;
    }
  };
  try {
    update();
  } catch (...) {
    // It may have committed all the same, as when only the reply was lost.
    try_to_invalidate();
    throw;
  }
  return try_to_invalidate();
}

void Cache::invalidate(const std::vector<std::string>& keys) const {
  for (const std::string& key : keys) client::require_key(key);
  if (!keys.empty()) state_->reader.invalidate(keys);
}

Counters Cache::counters() const {
  const reader::ReaderCounters& counts = state_->reader.counters();
  return {counts.hits + state_->recalled.total(),
          counts.misses,
          counts.bypasses,
          counts.fills,
          counts.refused_fills,
          counts.waits,
          counts.errors};
}

NearCounters Cache::near_counters() const {
  if (!state_->near) return {};
  const reader::NearCache::Figures figures = state_->near->cache().figures();
  return {figures.hits, figures.copies, figures.bytes};
}

}  // namespace freshet
