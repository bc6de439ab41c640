#include "reader/near/near_cache.h"

#include <algorithm>
#include <shared_mutex>

namespace freshet::reader {
namespace {

constexpr std::size_t kLongestNearKey = 1024;
constexpr std::size_t kMostHotKeysQueued = 1024;
// The shard's notices wait behind a fetch.
constexpr std::size_t kMostKeysInAFetch = 256;
constexpr std::size_t kMostBytesInAFetch = std::size_t{1} << 20U;

std::size_t doorkeeper_slots(std::size_t memory) {
  return std::clamp<std::size_t>(memory / 128, 1, std::size_t{8} << 20U);
}

}  // namespace

NearCache::NearCache(const NearOptions& options, const Clock& clock, InboxFor inbox_for)
    : options_(options),
      clock_(clock),
      inbox_for_(std::move(inbox_for)),
      doorkeeper_(doorkeeper_slots(options.memory)),
      copies_(options.memory - doorkeeper_.bytes()) {}

bool NearCache::fits(std::size_t key_bytes, std::size_t value_bytes) const {
  return key_bytes <= kLongestNearKey && value_bytes <= kMostBytesInAFetch &&
         Copies::bytes_for(key_bytes, value_bytes) <= options_.memory / 8;
}

const Copy* NearCache::live_copy(std::string_view key, Instant time) const {
  const Copy* copy = copies_.find(key);
  if (copy == nullptr || copy->is_forgotten || copy->generation != generation_ || time >= copy->expires) return nullptr;
  return copy->source->has_ended || time - copy->source->asked >= options_.lease ? nullptr : copy;
}

model::Verdict NearCache::find(const Wanted& wanted, const model::Level& level, model::Value& value) {
  const model::Verdict verdict = peek(wanted, level, value);
  if (verdict == model::Verdict::fresh) count_hits(1);
  return verdict;
}

model::Verdict NearCache::peek(const Wanted& wanted, const model::Level& level, model::Value& value) {
  const Instant time = clock_.now();
  const std::shared_lock reading(lock_);
  const Copy* copy = live_copy(wanted.key, time);
  if (copy == nullptr || copy->is_hash != wanted.is_hash) return model::Verdict::stale;

  // The evidence has the shard's time of when it was asked, or later. What has passed since comes off the bound.
  const NearSource& source = *copy->source;
  model::Level bound = level;
  bound.age -= std::chrono::ceil<Micros>(std::max(time - source.asked, Duration()));
  const model::Verdict verdict = judge(bound, source.evidence, source.coverage_of(*copy), copy->origin);
  if (!copy->is_visited.load(std::memory_order_relaxed)) copy->is_visited.store(true, std::memory_order_relaxed);
  if (verdict == model::Verdict::fresh) value = copy->value;
  return verdict;
}

model::Verdict NearCache::await(const Wanted& wanted, const model::Level& level, model::Value& value,
                                Duration patience) {
  const Instant deadline = now() + patience;
  hurry(wanted.key);
  for (std::unique_lock lock(mutex_);;) {
    const std::uint64_t seen = advances_;
    lock.unlock();
    const model::Verdict verdict = find(wanted, level, value);
    if (verdict != model::Verdict::soon) return verdict;
    lock.lock();
    if (!advanced_.wait_until(lock, deadline, [&] { return advances_ != seen; })) return verdict;
  }
}

void NearCache::hurry(std::string_view key) {
  constexpr Duration kHurryFor = std::chrono::seconds(1);
  const Instant time = clock_.now();
  const std::shared_lock reading(lock_);
  const Copy* copy = copies_.find(key);
  if (copy == nullptr) return;
  NearInbox& inbox = *copy->source->inbox;
  if (inbox.hurried_until.exchange(time + kHurryFor) <= time + kHurryFor / 2) inbox.ring();
}

bool NearCache::has(std::string_view key) {
  const Instant time = clock_.now();
  const std::shared_lock reading(lock_);
  return live_copy(key, time) != nullptr;
}

bool NearCache::admits(std::string_view key, std::size_t bytes) {
  // A fetch costs Redis more than several reads, so keys that will soon be evicted must not each have one.
  constexpr std::uint32_t kOddsWhenFull = 16;
  const Instant time = clock_.now();
  if (!fits(key.size(), bytes) ||
      !doorkeeper_.has_seen(key, static_cast<std::uint64_t>(time.time_since_epoch() / options_.life)))
    return false;
  const std::shared_lock reading(lock_);
  if (copies_.find(key) != nullptr) return live_copy(key, time) == nullptr;
  return copies_.has_room_for(Copies::bytes_for(key.size(), bytes) + options_.memory / 64) || one_in(kOddsWhenFull);
}

void NearCache::offer(const Wanted& wanted, std::size_t bytes) {
  const auto& [key, is_hash] = wanted;
  if (!admits(key, bytes)) return;
  const std::shared_ptr<NearInbox> inbox = inbox_for_(key);
  if (!inbox) return;
  std::unique_lock lock(mutex_);
  if (inbox->hot.size() >= kMostHotKeysQueued || fetching_.contains(key)) return;
  const bool is_first = inbox->hot.empty();
  inbox->hot.insert_or_assign(std::string(key), model::HotKey{std::string(key), is_hash, bytes});
  lock.unlock();
  if (is_first) inbox->ring();
}

void NearCache::forget(std::string_view key) {
  const std::lock_guard lock(mutex_);
  if (const auto found = fetching_.find(key); found != fetching_.end()) fetching_.erase(found);
  const std::shared_lock reading(lock_);
  const Copy* copy = copies_.find(key);
  if (copy == nullptr) return;
  copy->is_forgotten = true;
  copy->is_visited = false;
}

void NearCache::forget_all() {
  const std::lock_guard lock(mutex_);
  fetching_.clear();
  ++generation_;
}

NearCache::Figures NearCache::figures() {
  const std::shared_lock reading(lock_);
  return {hits_.total(), copies_.size(), copies_.bytes()};
}

bool NearCache::has_hot_keys(const NearInbox& inbox) {
  const std::lock_guard lock(mutex_);
  return !inbox.hot.empty();
}

std::vector<model::HotKey> NearCache::begin_fetch(NearInbox& inbox) {
  std::vector<model::HotKey> keys;
  const std::lock_guard lock(mutex_);
  for (std::size_t bytes = 0; !inbox.hot.empty() && keys.size() < kMostKeysInAFetch && bytes < kMostBytesInAFetch;) {
    auto next = inbox.hot.extract(inbox.hot.begin());
    bytes += next.mapped().bytes;
    fetching_.insert_or_assign(std::move(next.key()), &inbox);
    keys.push_back(std::move(next.mapped()));
  }
  return keys;
}

void NearCache::hear(const model::Notices& notices) {
  if (notices.keys.empty() && !notices.of_all) return;
  Copies::List removed;
  const std::lock_guard lock(mutex_);
  const std::lock_guard writing(lock_);
  for (const std::string& key : notices.keys) {
    fetching_.erase(key);
    copies_.remove(key, removed);
  }
  if (!notices.of_all) return;
  fetching_.clear();
  copies_.remove_all(removed);
}

void NearCache::end_fetch(NearSource& source, Copies::List fetched, model::Evidence evidence, Instant asked) {
  Copies::List removed;
  std::unique_lock lock(mutex_);
  const auto is_of_source = [&source](const auto& entry) { return entry.second == source.inbox.get(); };
  fetched.remove_if([&](const Copy& copy) {
    const auto found = fetching_.find(copy.key);
    return found == fetching_.end() || !is_of_source(*found) ||
           !fits(copy.key.size(), copy.value ? copy.value->size() : 0);
  });
  std::erase_if(fetching_, is_of_source);
  for (Copy& copy : fetched) {
    copy.generation = generation_;
    last_expiry_ = std::max(last_expiry_, copy.expires);
  }
  {
    const std::lock_guard writing(lock_);
    copies_.add(fetched, removed);
    source.advance(evidence, asked);
  }
  ++advances_;
  lock.unlock();
  advanced_.notify_all();
}

void NearCache::end(NearSource& source) {
  // Its copies keep it until they are evicted, and compiled rules can be large.
  model::Evidence unused;
  std::unique_lock lock(mutex_);
  {
    const std::lock_guard writing(lock_);
    source.has_ended = true;
    std::swap(source.evidence, unused);
  }
  std::erase_if(fetching_, [&source](const auto& entry) { return entry.second == source.inbox.get(); });
  ++advances_;
  lock.unlock();
  advanced_.notify_all();
}

void NearCache::release_if_unused() {
  Copies::List removed;
  const std::lock_guard lock(mutex_);
  if (clock_.now() < last_expiry_) return;
  const std::lock_guard writing(lock_);
  copies_.remove_all(removed);
}

}  // namespace freshet::reader
