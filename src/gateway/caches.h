#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "base/breaker.h"
#include "protocol/reader.h"
#include "redis/fill_store.h"
#include "rules/load_servers.h"
#include "rules/router.h"

namespace freshet::gateway {

/// Whether Freshet keeps the rule's values as Redis hashes.
inline bool is_hash(const rules::Rule& rule) {
  return rule.format == rules::Format::hash && (rule.load || rule.write);
}

struct CachesOptions {
  redis::Endpoint redis;
  std::string name;  ///< The follower's.
  std::size_t loads = 1;
  Millis timeout{};
};

/// Reads rules' keys by their `load`, for the gateway, refresh and warm alike. Calls block, and throw Error. The keys
/// of one call must be distinct, and of one rule. Thread-safe.
class Caches {
 public:
  using Keys = protocol::FillStore::Keys;

  /// More would hold up Redis, and outlast their leases.
  static constexpr std::size_t kLargestBatch = 256;

  Caches(const CachesOptions& options, std::unique_ptr<rules::LoadServers> servers);

  /// See Reader::read() and Reader::peek(). They go by the rule, and by in_effect().
  std::vector<protocol::Value> read(const rules::Route& route, Keys keys, const protocol::Level& level,
                                    protocol::ReaderCounters* tally = nullptr);
  std::vector<std::optional<protocol::Value>> peek(const rules::Rule& rule, Keys keys, const protocol::Level& level,
                                                   protocol::ReaderCounters* tally = nullptr);

  /// As peek(), for keys of any type. Each value is empty.
  std::vector<std::optional<protocol::Value>> peek_any(const rules::Rule& rule, Keys keys, const protocol::Level& level,
                                                       protocol::ReaderCounters* tally);

  /// A default level is `eventual` while the database is known not to answer. It does not block.
  protocol::Level in_effect(protocol::Level level) const {
    if (level.is_default && silence_.is_open()) level.kind = protocol::Level::Kind::eventual;
    return level;
  }

  /// For each key, whether a change to its rows would invalidate it: some row spells it so, and none otherwise.
  std::vector<bool> spelled_as_stored(const rules::Route& route, Keys keys, Instant deadline);

  /// Whether some row that `key` names is known to spell it in another way.
  bool spelled_otherwise(const rules::Route& route, std::string_view key, Instant deadline);

  /// The keys that are stored for the rows that `key` names, where those can be other keys.
  std::vector<std::string> stored_spellings(const rules::Route& route, std::string_view key, Instant deadline);

  /// What `load` gives for `key` on the primary, with nothing stored.
  rules::Loaded load_rows(const rules::Route& route, std::string_view key, Instant deadline);

  /// See Reader::invalidate().
  void invalidate(std::span<const std::string> keys) { strings_.reader.invalidate(keys); }

  protocol::Position barrier() { return servers_->barrier(); }
  bool catch_up(std::string_view key) { return anything_.reader.catch_up(key, std::chrono::seconds(1)); }
  protocol::Reader& string_reader() { return strings_.reader; }
  protocol::FillStore& string_store() const { return *strings_.store; }
  const protocol::ReaderCounters& counters(const rules::Rule& rule) { return shelf_of(rule).reader.counters(); }

 private:
  struct Shelf {
    Shelf(const CachesOptions& options, redis::ValueType type, Caches& owner);

    std::unique_ptr<protocol::FillStore> store;
    protocol::Reader reader;
  };

  using EachSpelling = std::function<void(std::size_t key, const std::set<rules::KeyValues>& spellings)>;

  bool database_answers();
  std::vector<std::optional<protocol::Value>> peek(Shelf& shelf, Keys keys, protocol::Level level,
                                                   protocol::ReaderCounters* tally);
  void look_up_spellings(const rules::Route& route, Keys keys, Instant deadline, const EachSpelling& each);
  Shelf& shelf_of(const rules::Rule& rule) { return is_hash(rule) ? hashes_ : strings_; }
  std::vector<protocol::Value> load(const rules::Route& route, const protocol::LoadRequest& request);

  std::unique_ptr<rules::LoadServers> servers_;
  protocol::SteadyClock clock_;
  Shelf strings_;
  Shelf hashes_;
  Shelf anything_;
  Millis timeout_;
  Breaker silence_{std::chrono::seconds(1)};  ///< Of the database.
  std::atomic<Instant> answers_until_{};      ///< It is not asked again before then.
};

}  // namespace freshet::gateway
