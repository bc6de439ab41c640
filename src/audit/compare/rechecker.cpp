#include "audit/compare/rechecker.h"

#include <algorithm>
#include <utility>

namespace freshet::audit {
namespace {

// A value that flips between two states under heavy writes can be caught in flight, with the same bytes, twice. It is
// not caught so six times running, and where its TTL shows that it keeps being stored, it gets many more chances.
constexpr int kLooksInGrace = 5;
constexpr int kLooksIfRenewed = 20;
// Some applications SET, and then EXPIRE.
constexpr int kLooksAtTtl = 3;

constexpr std::size_t kMostSuspectBytes = 6'000'000;

}  // namespace

Rechecker::Rechecker(CompareBatch compare_batch, const Clock& clock, RecheckOptions options, Decided decided)
    : compare_batch_(std::move(compare_batch)),
      clock_(clock),
      options_(std::move(options)),
      decided_(std::move(decided)) {}

void Rechecker::open(const std::shared_ptr<const rules::Route>& route, std::span<const std::string> keys) {
  std::vector<Sighting> sightings = compare_batch_(*route, keys, Scrutiny::full);
  Docket stale{.route = route, .opened = clock_.now()};
  std::vector<Docket> lasting;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    Sighting& seen = sightings[index];
    const bool may_linger = route->rule().max_staleness > kPatience;
    const bool misspelled = !seen.proper_key.empty();
    if (seen.comparison.is_stale() && may_linger)
      seen.comparison = cannot_compare("it differs, but max_staleness allows that for longer than an audit waits");
    // A key also looks misspelled between a commit that respells its row and its delete.
    if (seen.present && (seen.comparison.is_stale() || (misspelled && !may_linger))) {
      stale.suspects.push_back(
          {keys[index], seen.fingerprint, seen.ttl, seen.comparison.is_stale(), !seen.ttl, misspelled});
    } else if (seen.never_expires() && !misspelled) {
      watch_ttl(lasting, route, keys[index], seen.comparison);
    } else {
      decided_({route, keys[index], std::move(seen)});
    }
  }
  queue(std::move(stale));
  for (Docket& docket : lasting) queue(std::move(docket));
}

void Rechecker::watch_ttl(std::vector<Docket>& dockets, const std::shared_ptr<const rules::Route>& route,
                          std::string key, const Comparison& comparison) const {
  auto alike = std::ranges::find_if(
      dockets, [&](const Docket& docket) { return docket.comparison.detail == comparison.detail; });
  if (alike == dockets.end()) alike = dockets.insert(alike, {route, Scrutiny::ttl_only, comparison, clock_.now()});
  alike->suspects.push_back({.key = std::move(key), .no_ttl = true});
}

void Rechecker::queue(Docket docket) {
  if (docket.suspects.empty()) return;
  docket.suspects.shrink_to_fit();
  for (const Suspect& suspect : docket.suspects) bytes_ += sizeof(Suspect) + suspect.key.size();
  bytes_ += sizeof(Docket);
  docket.due = clock_.now() + options_.grace / kLooksInGrace;
  // Until then the keys may be stale, so looking at them would prove nothing.
  if (docket.scrutiny == Scrutiny::full)
    docket.due = std::max(docket.due, docket.opened + docket.route->rule().max_staleness);
  const auto place = std::ranges::upper_bound(dockets_, docket.due, {}, &Docket::due);
  dockets_.insert(place, std::move(docket));
}

std::optional<Instant> Rechecker::due() const {
  return dockets_.empty() ? std::nullopt : std::optional(dockets_.front().due);
}

bool Rechecker::full() const {
  return bytes_ > kMostSuspectBytes;
}

void Rechecker::step() {
  if (dockets_.empty() || clock_.now() < dockets_.front().due) return;
  Docket docket = std::move(dockets_.front());
  dockets_.pop_front();
  for (const Suspect& suspect : docket.suspects) bytes_ -= sizeof(Suspect) + suspect.key.size();
  bytes_ -= sizeof(Docket);
  look_again(docket);
  queue(std::move(docket));
}

bool Rechecker::must_wait(const Docket& docket, const Suspect& suspect) const {
  if (!suspect.stale && !suspect.misspelled) return docket.looks < kLooksAtTtl;
  if (docket.looks < (suspect.renewed ? kLooksIfRenewed : kLooksInGrace)) return true;
  return options_.follower_owes && clock_.now() < docket.opened + docket.route->rule().max_staleness + kPatience &&
         options_.follower_owes(suspect.key, docket.opened);
}

void Rechecker::look_again(Docket& docket) {
  ++docket.looks;
  std::vector<std::string> keys;
  std::vector<bool> waits;
  for (const Suspect& suspect : docket.suspects) {
    keys.push_back(suspect.key);
    // Asked before the look, so that the last look comes after the follower's delete.
    waits.push_back(must_wait(docket, suspect));
  }
  std::vector<Sighting> sightings = compare_batch_(*docket.route, keys, docket.scrutiny);
  std::vector<Suspect> remaining;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    Suspect& suspect = docket.suspects[index];
    Sighting& seen = sightings[index];
    if (docket.scrutiny == Scrutiny::ttl_only) seen.comparison = docket.comparison;
    if (seen.comparison.is_stale() && (!suspect.stale || seen.fingerprint != suspect.fingerprint)) seen.present = false;
    suspect.stale = seen.present && seen.comparison.is_stale();
    if (!suspect.misspelled) seen.proper_key.clear();
    suspect.misspelled = seen.present && !seen.proper_key.empty();
    suspect.no_ttl = suspect.no_ttl && seen.never_expires();
    suspect.renewed = suspect.renewed || seen.ttl > suspect.ttl;
    suspect.ttl = seen.ttl;
    const bool needs_more = waits[index] || (suspect.stale && suspect.renewed && docket.looks < kLooksIfRenewed);
    if (needs_more && (suspect.stale || suspect.misspelled || suspect.no_ttl)) {
      remaining.push_back(std::move(suspect));
    } else {
      decided_({docket.route, std::move(suspect.key), std::move(seen), suspect.no_ttl});
    }
  }
  docket.suspects = std::move(remaining);
}

}  // namespace freshet::audit
