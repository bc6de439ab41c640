#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "audit/compare/compare.h"
#include "audit/compare/loader.h"
#include "audit/compare/row_spellings.h"
#include "audit/scan/keyspace.h"
#include "audit/scan/rate_limiter.h"
#include "rules/keys/router.h"

namespace freshet::audit {

/// What one look at a key has shown. Redis was read first, and then the database.
struct Sighting {
  bool present = false;  ///< It is cached, and no write to it is waiting in the backlog.
  std::optional<Millis> ttl;
  std::size_t fingerprint = 0;  ///< Of the cached bytes.
  Comparison comparison;
  bool doubtful = false;  ///< It may not be the rule's key at all.
  /// If the key is misspelled, so that no change to its row drops it: the key that such a change does drop.
  std::string proper_key;

  bool never_expires() const { return present && !ttl && !doubtful; }
};

enum class Scrutiny { ttl_only, full };

/// Looks at keys of one route: each matches it, or is one that KeySpeller::meant_by() knows. Throws Error.
using CompareBatch = std::function<std::vector<Sighting>(const rules::Route&, std::span<const std::string>, Scrutiny)>;

/// Runs a rule's decoder on a value. Throws FormatError, with a message that does not depend on the value.
using Decode = std::function<std::string(const rules::Rule&, std::string_view key, std::string_view value)>;

/// Compares keys with the primary, in batches of bounded size and at a bounded rate. Not thread-safe.
class BatchComparator {
 public:
  static constexpr std::uint64_t kLargestValue = 16'000'000;

  /// `keyspace` and `database` must outlive this.
  BatchComparator(Keyspace& keyspace, db::LoadServers& database, Decode decode, RateLimiter limiter);

  /// A CompareBatch. Throws as RowLoader does.
  std::vector<Sighting> operator()(const rules::Route& route, std::span<const std::string> keys, Scrutiny scrutiny);

 private:
  using Keys = std::span<const std::string>;

  void compare(const rules::Route& route, Keys keys, std::span<KeyState> entries, std::span<Sighting> sightings);

  /// In these two, `meant` has for each of `keys` the rule's key that it stands for. It is empty for one that is passed
  /// over.
  void compare_values(const rules::Route& route, Keys keys, std::span<std::string> meant, std::span<KeyState> entries,
                      std::span<Sighting> sightings);
  void check_spellings(const rules::Route& route, Keys keys, Keys meant, std::span<Sighting> sightings);

  Comparison compare_entry(const std::string& key, const KeyState& entry, const Truth& truth) const;
  void excuse_pending(Keys keys, std::span<Sighting> sightings);

  Keyspace& keyspace_;
  RowLoader loader_;
  RowSpellings spellings_;
  Decode decode_;
  RateLimiter limiter_;
};

}  // namespace freshet::audit
