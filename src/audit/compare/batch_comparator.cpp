#include "audit/compare/batch_comparator.h"

#include <algorithm>
#include <utility>

#include "audit/compare/key_speller.h"
#include "model/fields.h"

namespace freshet::audit {
namespace {

constexpr std::size_t kBatchKeys = 500;
constexpr std::uint64_t kBatchBytes = 4'000'000;

constexpr std::string_view kSplitsTwice =
    R"(it can be split in two ways. Put "..." after the name of the placeholder that may hold the separator, as in {path...})";

constexpr std::string_view kMisfitWithoutRow =
    "it is not spelled as the rule's keys are and no row vouches for it, so it may be another kind of key";

/// For each key, the rule's key that it stands for, which is mostly itself. Empty if there is none.
std::vector<std::string> meant_keys(const rules::Route& route, std::span<const std::string> keys) {
  std::vector<std::string> meant(keys.begin(), keys.end());
  std::optional<KeySpeller> speller;
  for (std::string& key : meant) {
    if (route.owns(key)) continue;
    if (!speller) speller.emplace(route);
    key = speller->meant_by(key).value_or("");
  }
  return meant;
}

/// Empty if it can be compared.
std::string_view why_not_compared(const rules::Rule& rule, const KeyState& entry) {
  if (!rule.audited_load()) return "the rule has no `load`. Add an `audit_load`";
  if (entry.kind == KeyState::Kind::other) return "the key is neither a string nor a hash";
  return entry.size > BatchComparator::kLargestValue ? "the value is over 16 MB, or has over 100,000 fields" : "";
}

void doubt(Sighting& sighting) {
  sighting.doubtful = true;
  sighting.comparison =
      cannot_compare("a separator is inside a placeholder and no row vouches for it, so it may be another kind of key");
}

/// The order of a hash's fields changes as Redis rehashes it.
std::size_t fingerprint_of(const KeyState& entry) {
  const std::hash<std::string_view> hash;
  if (entry.kind != KeyState::Kind::hash) return hash(entry.value) + static_cast<std::size_t>(entry.kind);
  std::size_t sum = 0;
  for (const auto& [name, value] : model::unpack_fields(entry.value)) sum += hash(name) * (hash(value) | 1U);
  return sum;
}

}  // namespace

BatchComparator::BatchComparator(Keyspace& keyspace, db::LoadServers& database, Decode decode, RateLimiter limiter)
    : keyspace_(keyspace),
      loader_(database),
      spellings_(database),
      decode_(std::move(decode)),
      limiter_(std::move(limiter)) {}

std::vector<Sighting> BatchComparator::operator()(const rules::Route& route, Keys keys, Scrutiny scrutiny) {
  std::vector<Sighting> sightings(keys.size());
  for (std::size_t first = 0; first < keys.size();) {
    const Keys batch = keys.subspan(first, std::min(limiter_.batch(kBatchKeys), keys.size() - first));
    // The rate is the database's. A look at the TTL costs Redis alone, and much less.
    limiter_.take(scrutiny == Scrutiny::full ? batch.size() : 0);
    std::vector<KeyState> entries = keyspace_.measure(batch);
    for (std::size_t from = 0, to = 0; from < batch.size(); from = to) {
      for (std::uint64_t bytes = 0; to < batch.size() && bytes < kBatchBytes; ++to) {
        sightings[first + to] = {.present = entries[to].kind != KeyState::Kind::nothing, .ttl = entries[to].ttl};
        bytes += entries[to].size;
      }
      if (scrutiny == Scrutiny::ttl_only) continue;
      compare(route, batch.subspan(from, to - from), std::span(entries).subspan(from, to - from),
              std::span(sightings).subspan(first + from, to - from));
    }
    first += batch.size();
  }
  return sightings;
}

void BatchComparator::compare(const rules::Route& route, Keys keys, std::span<KeyState> entries,
                              std::span<Sighting> sightings) {
  std::vector<std::string> meant = meant_keys(route, keys);
  for (std::size_t index = 0; index < keys.size(); ++index) {
    Sighting& seen = sightings[index];
    std::string_view reason = why_not_compared(route.rule(), entries[index]);
    seen.doubtful = meant[index] != keys[index];
    if (meant[index].empty()) {
      reason = "it is not a key of the rule";
    } else if (!route.ambiguity(meant[index]).empty()) {
      meant[index].clear();
      seen.doubtful = route.rule().audited_load().has_value();
      if (seen.doubtful) reason = kSplitsTwice;
    }
    if (reason.empty()) continue;
    seen.comparison = cannot_compare(std::string(reason));
    const bool is_other = std::exchange(entries[index], {}).kind == KeyState::Kind::other;
    if (is_other && !seen.doubtful && route.is_doubtful(keys[index])) doubt(seen);
  }
  compare_values(route, keys, meant, entries, sightings);
  check_spellings(route, keys, meant, sightings);
  excuse_pending(keys, sightings);
}

void BatchComparator::compare_values(const rules::Route& route, Keys keys, std::span<std::string> meant,
                                     std::span<KeyState> entries, std::span<Sighting> sightings) {
  keyspace_.fetch(keys, entries);
  std::vector<std::size_t> chosen;
  std::vector<std::string_view> cached;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (sightings[index].comparison.result == Comparison::Result::unknown) continue;
    sightings[index].present = entries[index].kind != KeyState::Kind::nothing;
    if (!sightings[index].present) continue;
    chosen.push_back(index);
    cached.emplace_back(meant[index]);
  }
  if (chosen.empty()) return;
  const Loads loads = loader_.load(route, *route.rule().audited_load(), cached);
  for (std::size_t run = 0; run < chosen.size(); ++run) {
    const std::size_t index = chosen[run];
    const KeyState entry = std::exchange(entries[index], {});
    Sighting& seen = sightings[index];
    seen.fingerprint = fingerprint_of(entry);
    seen.comparison = loads.runs[run]
                          ? compare_entry(keys[index], entry, {route.rule(), loads.columns, *loads.runs[run]})
                          : cannot_compare("`load` fails for it. --verbose shows why");
    if (loads.runs[run] && !loads.runs[run]->empty()) continue;
    if (meant[index] != keys[index]) {
      meant[index].clear();
      seen.comparison = cannot_compare(std::string(kMisfitWithoutRow));
    } else if (entry.kind != KeyState::Kind::absence && route.is_doubtful(keys[index])) {
      doubt(seen);
    }
  }
}

void BatchComparator::check_spellings(const rules::Route& route, Keys keys, Keys meant, std::span<Sighting> sightings) {
  const std::size_t queries = spellings_.queries_for(route);
  std::vector<std::size_t> chosen;
  std::vector<std::string_view> asked;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (!sightings[index].present || meant[index].empty() || (queries == 0 && meant[index] == keys[index])) continue;
    chosen.push_back(index);
    asked.emplace_back(meant[index]);
  }
  if (chosen.empty()) return;
  limiter_.take(queries * asked.size());
  std::vector<std::string> spelled = spellings_.look_up(route, asked);
  for (std::size_t run = 0; run < chosen.size(); ++run) {
    if (spelled[run] != keys[chosen[run]]) sightings[chosen[run]].proper_key = std::move(spelled[run]);
  }
}

Comparison BatchComparator::compare_entry(const std::string& key, const KeyState& entry, const Truth& truth) const {
  if (entry.kind == KeyState::Kind::absence) return compare_absence(truth);
  if (entry.kind == KeyState::Kind::hash) return compare_hash(entry.value, truth);
  if (truth.rule.audit_decoder.empty()) return compare_string(entry.value, truth);
  try {
    return compare_string(decode_(truth.rule, key, entry.value), truth);
  } catch (const FormatError& error) {
    return cannot_compare(error.what());
  }
}

void BatchComparator::excuse_pending(Keys keys, std::span<Sighting> sightings) {
  if (std::ranges::none_of(sightings, [](const Sighting& one) { return one.comparison.is_stale(); })) return;
  const std::vector<bool> pending = keyspace_.pending(keys);
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (pending[index]) sightings[index] = {};
  }
}

}  // namespace freshet::audit
