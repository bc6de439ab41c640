#include "cache/failed_loads.h"

#include <algorithm>

namespace freshet::cache {

void FailedLoads::check(const std::string& name, Instant asked) {
  const std::lock_guard lock(mutex_);
  forget_old();
  const auto found = failures_.find(name);
  if (found == failures_.end()) return;
  const Failure& failure = found->second;
  if (asked < failure.time || clock_.now() < failure.time + failure.pause) throw Error(failure.message);
}

void FailedLoads::succeeded(const std::string& name) {
  const std::lock_guard lock(mutex_);
  failures_.erase(name);
  empty_ = failures_.empty();
}

void FailedLoads::failed(const std::string& name, const Error& error) {
  constexpr std::size_t kMostKept = 10'000;
  constexpr std::size_t kLongestMessage = 1000;
  const std::lock_guard lock(mutex_);
  if (failures_.size() >= kMostKept && !failures_.contains(name)) failures_.erase(failures_.begin());
  const auto [entry, is_first] = failures_.try_emplace(name);
  // A database that comes back should be used at once, and asking one that is down costs it nothing.
  const Duration longest = dynamic_cast<const ConnectionError*>(&error) != nullptr ? kFirstPause : kLongestPause;
  entry->second = {std::string(error.what()).substr(0, kLongestMessage), clock_.now(),
                   is_first ? Duration() : std::clamp(2 * entry->second.pause, kFirstPause, longest)};
  empty_ = false;
}

void FailedLoads::forget_old() {
  constexpr Duration kKeptFor = 5 * kLongestPause;
  const Instant time = clock_.now();
  if (time < next_sweep_) return;
  next_sweep_ = time + kLongestPause;
  std::erase_if(failures_, [&](const auto& entry) { return entry.second.time + kKeptFor < time; });
  empty_ = failures_.empty();
}

}  // namespace freshet::cache
