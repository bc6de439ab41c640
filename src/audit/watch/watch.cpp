#include "audit/watch/watch.h"

#include <algorithm>
#include <utility>

#include "base/random.h"

namespace freshet::audit {
namespace {

CompareBatch surviving_bad_loads(CompareBatch compare_batch, std::function<void(const Error&)> failed) {
  return [compare_batch = std::move(compare_batch), failed = std::move(failed)](
             const rules::Route& route, std::span<const std::string> keys, Scrutiny scrutiny) {
    try {
      return compare_batch(route, keys, scrutiny);
    } catch (const ConfigError& error) {
      if (failed) failed(error);
      return std::vector(keys.size(), Sighting{.comparison = cannot_compare(error.what())});
    }
  };
}

}  // namespace

Watch::Watch(Routes routes, CompareBatch compare_batch, const Clock& clock, WatchOptions options)
    : routes_(std::move(routes)),
      compare_batch_(surviving_bad_loads(std::move(compare_batch), options.failed)),
      clock_(clock),
      options_(std::move(options)),
      waiting_(1 + options_.ages.size()) {
  for (const Millis age : options_.ages) tallies_.push_back({age});
}

void Watch::changed(std::size_t rule, std::span<const std::string> keys) {
  if (!routes_[rule] || keys.empty()) return;
  const Instant time = clock_.now();
  const std::lock_guard lock(mutex_);
  // A second's unused share is kept, so that a burst is not all passed over.
  next_sample_ = std::max(next_sample_, time - std::chrono::seconds(1));
  const std::size_t first = random_number() % keys.size();
  for (std::size_t count = 0; count < keys.size(); ++count) {
    const std::string& key = keys[(first + count) % keys.size()];
    if (const auto known = samples_.find(key); known != samples_.end()) {
      known->second.changed_again = true;
    } else if (next_sample_ < time && samples_.size() < kMostSamples) {
      next_sample_ += Duration(std::chrono::seconds(1)) / options_.rate;
      samples_.emplace(key, Sample{.rule = rule, .seen = time});
      waiting_.front().push_back(key);
    }
  }
}

std::map<std::size_t, std::vector<std::string>> Watch::take_due(std::size_t stage) {
  const Millis age = stage == 0 ? Millis(0) : options_.ages[stage - 1];
  const Instant born_by = clock_.now() - age;
  std::map<std::size_t, std::vector<std::string>> due;
  const std::lock_guard lock(mutex_);
  for (std::deque<std::string>& queue = waiting_[stage]; !queue.empty(); queue.pop_front()) {
    Sample& sample = samples_.at(queue.front());
    if (sample.seen > born_by) break;
    sample.stage = stage;
    sample.late = born_by - sample.seen > std::max<Duration>(age, std::chrono::seconds(1));
    due[sample.rule].push_back(std::move(queue.front()));
  }
  return due;
}

void Watch::step() {
  if (!rechecker_)
    rechecker_.emplace(compare_batch_, clock_, options_.recheck,
                       [this](const KeyVerdict& verdict) { decide(verdict); });
  try {
    for (auto& [rule, keys] : take_due(0)) look_first(rule, keys);
    for (std::size_t stage = 1; stage < waiting_.size(); ++stage) {
      for (const auto& [rule, keys] : take_due(stage)) rechecker_->open(routes_[rule], keys);
    }
    for (const Instant began = clock_.now(); rechecker_->due().value_or(Instant::max()) <= began;) rechecker_->step();
  } catch (const Error&) {
    // What is checked late would be counted at the wrong age.
    rechecker_.reset();
    const std::lock_guard lock(mutex_);
    samples_.clear();
    for (std::deque<std::string>& queue : waiting_) queue.clear();
    throw;
  }
}

void Watch::look_first(std::size_t rule, std::vector<std::string>& keys) {
  const rules::Route& route = *routes_[rule];
  // A column's type can have changed since the route was made.
  const auto foreign = std::ranges::partition(keys, [&route](const std::string& key) { return route.matches(key); });
  const std::span<const std::string> own(keys.begin(), foreign.begin());
  const std::vector<Sighting> sightings = compare_batch_(route, own, Scrutiny::full);
  const std::lock_guard lock(mutex_);
  for (const std::string& key : foreign) samples_.erase(key);
  for (std::size_t index = 0; index < own.size(); ++index) {
    const Sighting& seen = sightings[index];
    if (seen.present && seen.comparison.is_stale()) samples_.at(own[index]).wrong = seen.fingerprint;
    waiting_[1].push_back(own[index]);
  }
}

void Watch::decide(const KeyVerdict& verdict) {
  std::unique_lock lock(mutex_);
  Sample& sample = samples_.at(verdict.key);
  AgeTally& tally = tallies_[sample.stage - 1];
  const Sighting& seen = verdict.sighting;
  // With no versions to go by, a later change excuses all but the very bytes that were wrong before.
  const bool inconsistent = verdict.is_stale() && (!sample.changed_again || sample.wrong == seen.fingerprint);
  const bool consistent = seen.comparison.result == Comparison::Result::same && !sample.late;
  ++(inconsistent ? tally.inconsistent : consistent ? tally.consistent : tally.undecided);
  if (consistent && !seen.present) ++tally.absent;
  sample.wrong = verdict.is_stale() ? std::optional(seen.fingerprint) : std::nullopt;
  if (sample.stage == options_.ages.size()) {
    if (inconsistent) last_lasting_ = clock_.now();
    samples_.erase(verdict.key);
  } else {
    waiting_[sample.stage + 1].push_back(verdict.key);
  }
  const Millis age = tally.age;
  lock.unlock();
  if (inconsistent && options_.found) options_.found(verdict, age);
}

std::vector<AgeTally> Watch::tallies() const {
  const std::lock_guard lock(mutex_);
  return tallies_;
}

std::optional<Instant> Watch::last_lasting() const {
  const std::lock_guard lock(mutex_);
  return last_lasting_;
}

}  // namespace freshet::audit
