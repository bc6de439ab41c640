#pragma once

#include <memory>
#include <set>
#include <span>
#include <vector>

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

  /// See Reader::read() and Reader::peek().
  std::vector<protocol::Value> read(const rules::Route& route, Keys keys, const protocol::Level& level,
                                    protocol::ReaderCounters* tally = nullptr);
  std::vector<std::optional<protocol::Value>> peek(const rules::Rule& rule, Keys keys, const protocol::Level& level,
                                                   protocol::ReaderCounters* tally = nullptr);

  /// For each key, whether a change to its rows would invalidate it: some row spells it so, and none otherwise.
  std::vector<bool> spelled_as_stored(const rules::Route& route, Keys keys, Instant deadline);

  /// The keys that are stored for the rows that `key` names, where those can be other keys.
  std::vector<std::string> stored_spellings(const rules::Route& route, std::string_view key, Instant deadline);

  /// What `load` gives for `key` on the primary, with nothing stored.
  rules::Loaded load_rows(const rules::Route& route, std::string_view key, Instant deadline);

  /// See Reader::invalidate().
  void invalidate(std::span<const std::string> keys) { strings_.reader.invalidate(keys); }

  protocol::Position barrier() { return servers_->barrier(); }
  protocol::FillStore& string_store() const { return *strings_.store; }
  const protocol::ReaderCounters& counters(const rules::Rule& rule) { return shelf_of(rule).reader.counters(); }

 private:
  struct Shelf {
    Shelf(const CachesOptions& options, redis::ValueType type, Caches& owner);

    std::unique_ptr<protocol::FillStore> store;
    protocol::Reader reader;
  };

  using EachSpelling = std::function<void(std::size_t key, const std::set<rules::KeyValues>& spellings)>;

  void look_up_spellings(const rules::Route& route, Keys keys, Instant deadline, const EachSpelling& each);
  Shelf& shelf_of(const rules::Rule& rule) { return is_hash(rule) ? hashes_ : strings_; }
  std::vector<protocol::Value> load(const rules::Route& route, const protocol::LoadRequest& request);

  std::unique_ptr<rules::LoadServers> servers_;
  protocol::SteadyClock clock_;
  Shelf strings_;
  Shelf hashes_;
};

}  // namespace freshet::gateway
