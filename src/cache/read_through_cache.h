#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "base/breaker.h"
#include "base/occasional_log.h"
#include "cache/failed_loads.h"
#include "cache/load_stats.h"
#include "db/load_servers.h"
#include "db/split_brain.h"
#include "reader/reader.h"
#include "redis/store/fill_store.h"
#include "rules/keys/router.h"

namespace freshet::cache {

/// Whether Freshet keeps the rule's values as Redis hashes.
inline bool is_hash(const rules::Rule& rule) {
  return rule.format == rules::Format::hash && (rule.load || rule.write);
}

inline redis::ValueType value_type(const rules::Rule& rule) {
  return is_hash(rule) ? redis::ValueType::hash : redis::ValueType::string;
}

struct ReadThroughOptions {
  redis::Endpoint redis;
  std::string name;  ///< The follower's.
  std::size_t loads = 1;
  Millis timeout{};
  std::size_t max_load = SIZE_MAX;
  db::SplitBrain split_brain = db::no_split_brain;
  reader::NearCache* near = nullptr;  ///< It forgets what is invalidated.
};

/// Reads rules' keys by their `load`, for the gateway, refresh and warm alike. Calls block, and throw Error. The keys
/// of one call must be distinct, and of one rule. Thread-safe.
class ReadThroughCache {
 public:
  using Keys = model::FillStore::Keys;

  /// More would hold up Redis, and outlast their leases.
  static constexpr std::size_t kLargestBatch = 256;

  ReadThroughCache(const ReadThroughOptions& options, std::unique_ptr<db::LoadServers> servers);

  /// See Reader::begin(). It goes by the rule and by in_effect(). With ValueType::any, each value is empty. It tries
  /// `near` first, unless that is null.
  reader::Read begin(const rules::Route& route, redis::ValueType type, Keys keys, const model::Level& level, bool loads,
                     reader::ReaderCounters* tally, reader::NearCache* near = nullptr);

  /// See Reader::await_hits() and Reader::finish(). While the database does not answer, a read at a default level
  /// takes what is cached.
  void await_hits(redis::ValueType type, reader::Read& read);
  /// What is loaded is added to `charge`.
  void finish(const rules::Route& route, reader::Read& read, MemoryCharge* charge = nullptr);
  /// Loads `keys` on the primary, for a read that began at `asked`. It leaves Redis alone.
  std::vector<model::Value> load_uncached(const rules::Route& route, Keys keys, Instant asked, MemoryCharge& charge);
  /// Throws Error if `level` is a bound, and nobody knows which host has the rows that it is about.
  void require_one_primary(const model::Level& level) const;

  /// Loads and stores those of `keys` that are missing.
  void warm(const rules::Route& route, Keys keys);

  /// A default level is `eventual` while the database is known not to answer. It does not block.
  model::Level in_effect(model::Level level) const {
    if (level.is_default && silence_.is_open()) level.kind = model::Level::Kind::eventual;
    return level;
  }

  /// For each key, whether a change to its rows would invalidate it: some row spells it so, and none otherwise.
  std::vector<bool> spelled_as_stored(const rules::Route& route, Keys keys, Instant deadline);

  /// Whether some row that `key` names is known to spell it in another way.
  bool spelled_otherwise(const rules::Route& route, std::string_view key, Instant deadline);

  /// The keys that are stored for the rows that `key` names, where those can be other keys.
  std::vector<std::string> stored_spellings(const rules::Route& route, std::string_view key, Instant deadline);

  /// What `load` gives for `key` on the primary, with nothing stored.
  db::Loaded load_rows(const rules::Route& route, std::string_view key, Instant deadline);

  /// See Reader::invalidate().
  void invalidate(std::span<const std::string> keys) { strings_.reader.invalidate(keys); }

  model::Position barrier() { return servers_->barrier(); }
  model::Position least_barrier() { return servers_->least_barrier(); }
  bool catch_up(std::string_view key) { return anything_.reader.catch_up(key, std::chrono::seconds(1)); }
  reader::Reader& string_reader() { return strings_.reader; }
  const LoadStats& loads() const { return loads_; }
  model::FillStore& string_store() const { return *strings_.store; }
  const reader::ReaderCounters& counters(const rules::Rule& rule) { return reader_of(value_type(rule)).counters(); }

 private:
  struct TypedReader {
    TypedReader(const ReadThroughOptions& options, redis::ValueType type, ReadThroughCache& owner);

    std::unique_ptr<model::FillStore> store;
    reader::Reader reader;
  };

  using EachSpelling = std::function<void(std::size_t key, const std::set<rules::KeyValues>& spellings)>;

  bool database_answers();
  void look_up_spellings(const rules::Route& route, Keys keys, Instant deadline, const EachSpelling& each);
  reader::Reader& reader_of(redis::ValueType type) {
    return (type == redis::ValueType::string ? strings_ : type == redis::ValueType::hash ? hashes_ : anything_).reader;
  }
  db::LoadQuery query_for(const rules::Route& route, const db::SqlTemplate& sql, Keys keys, Instant deadline) const;
  std::vector<model::Value> load(const rules::Route& route, const reader::LoadRequest& request, MemoryCharge* charge);
  std::vector<model::Value> load_values(const rules::Route& route, Keys keys, const db::LoadQuery& query,
                                        Instant asked);

  std::unique_ptr<db::LoadServers> servers_;
  SteadyClock clock_;
  TypedReader strings_;
  TypedReader hashes_;
  TypedReader anything_;
  Millis timeout_;
  std::size_t max_load_;
  db::SplitBrain split_brain_;
  FailedLoads failures_{clock_};
  LoadStats loads_;
  std::function<void(const std::exception&)> report_ = log_now_and_then("a load failed");
  Breaker silence_{std::chrono::seconds(1)};  ///< Of the database.
  std::atomic<Instant> answers_until_{};      ///< It is not asked again before then.
};

}  // namespace freshet::cache
