#include "fakes/memory_redis.h"

#include <fnmatch.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "model/guard.h"
#include "model/record.h"

namespace freshet::fakes {
namespace {

using model::guard_key;

// A watermark begins "v1 ERA BEGUN".
constexpr std::size_t kBegunAt = 20;
constexpr std::size_t kBegunSize = 16;

std::string without_begun(std::string watermark) {
  return watermark.size() > kBegunAt ? watermark.erase(kBegunAt, kBegunSize) : watermark;
}

void keep_higher_begun(std::string& watermark, std::string_view other) {
  const std::string_view header = other.substr(0, kBegunAt + kBegunSize);
  if (watermark.starts_with(header.substr(0, kBegunAt)) && watermark.substr(0, header.size()) < header) {
    watermark.replace(0, header.size(), header);
  }
}

/// It finds out what has been written by comparing.
class MemoryTracker final : public model::KeyTracker {
 public:
  explicit MemoryTracker(MemoryRedis& redis) : redis_(redis), known_(look()) {}

  std::vector<std::string> take() override {
    require_tracking();
    if (!redis_.announces_late) catch_up();
    return std::exchange(announced_, {});
  }

  void catch_up() override {
    Contents present = look();
    Contents changed;
    std::ranges::set_symmetric_difference(known_, present, std::inserter(changed, changed.end()));
    for (const auto& [key, bytes] : changed) announced_.push_back(key);
    known_ = std::move(present);
  }

  model::ScanPage scan(std::uint64_t cursor, std::size_t count) override {
    require_tracking();
    return redis_.scan(cursor, "*", count);
  }

  std::vector<model::Presence> presence(std::span<const std::string> keys) override {
    std::vector<model::Presence> found;
    found.reserve(keys.size());
    for (const std::string& key : keys)
      found.push_back(redis_.get(key) || redis_.get(guard_key(key)) ? model::Presence::present
                                                                    : model::Presence::absent);
    return found;
  }

 private:
  using Contents = std::set<std::pair<std::string, std::string>>;

  void require_tracking() const {
    if (!redis_.tracks) throw model::TrackingLost("Redis does not track");
  }

  Contents look() const {
    require_tracking();
    Contents contents;
    for (const auto& [key, item] : redis_.items) {
      if (item.expires > redis_.clock) contents.emplace_hint(contents.end(), key, item.bytes);
    }
    return contents;
  }

  MemoryRedis& redis_;
  Contents known_;
  std::vector<std::string> announced_;
};

}  // namespace

std::unique_ptr<model::KeyTracker> MemoryRedis::track(const std::set<std::string>& /*prefixes*/) {
  return std::make_unique<MemoryTracker>(*this);
}

model::Value MemoryRedis::get(std::string_view key) const {
  const auto found = items.find(key);
  if (found == items.end() || found->second.expires <= clock) return std::nullopt;
  return found->second.bytes;
}

model::Seen MemoryRedis::peek(std::string_view key) const {
  return model::Seen::of(get(key), get(guard_key(key)).value_or(""));
}

std::optional<std::vector<model::ChangeEntry>> MemoryRedis::changes() const {
  const model::Value list = get(kChangesKey);
  if (!list) return std::nullopt;
  std::vector<model::ChangeEntry> entries;
  for (const std::string_view entry : split(*list, ' ')) entries.push_back(model::ChangeEntry::decode(unhex(entry)));
  return entries;
}

void MemoryRedis::record_changes(std::string_view entry, Millis /*keep*/) {
  if (const model::Value list = get(kChangesKey)) {
    if (!entry.empty()) set(kChangesKey, *list + ' ' + hex(entry));
  } else {
    const bool begins = !entry.empty() && model::ChangeEntry::decode(entry).everything;
    set(kChangesKey, hex(begins ? std::string(entry) : model::ChangeEntry{.everything = true}.encode()));
  }
}

void MemoryRedis::raise_begun(const model::Position& begun) {
  if (const auto found = items.find(kWatermarkKey); found != items.end()) {
    keep_higher_begun(found->second.bytes, "v1 " + begun.era + " " + model::fixed_hex(begun.offset));
  }
}

bool MemoryRedis::replace_checkpoint(std::string_view expected, const model::Checkpoint& next) {
  const std::string stored = read_watermark();
  if (without_begun(stored) != without_begun(std::string(expected))) return false;
  if (next.manifest.empty() && !get(kManifestKey)) return false;
  if (!next.manifest.empty()) set(kManifestKey, next.manifest);
  std::string watermark = next.watermark;
  keep_higher_begun(watermark, stored);
  set(kWatermarkKey, watermark);
  return true;
}

void MemoryRedis::invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) {
  if (begun) raise_begun(*begun);
  for (const std::string& key : keys) {
    if (model::is_reserved(key)) continue;
    items.erase(guard_key(key));
    items.erase(key);
  }
}

model::ScanPage MemoryRedis::scan(std::uint64_t cursor, std::string_view glob, std::size_t count) {
  ++scans;
  // As in Redis, the order is that of a hash, so a cursor outlives any change.
  std::multimap<std::uint64_t, std::string> ahead;
  for (const auto& [key, item] : items) {
    const std::uint64_t place = std::hash<std::string>()(key) | 1U;
    if (place >= cursor && item.expires > clock) ahead.emplace(place, key);
  }
  model::ScanPage page;
  for (const auto& [place, key] : ahead) {
    if (count-- == 0) {
      page.cursor = place;
      break;
    }
    if (fnmatch(std::string(glob).c_str(), key.c_str(), 0) == 0) page.keys.push_back(key);
  }
  return page;
}

model::Look MemoryRedis::look(Keys keys, bool with_watermark) {
  model::Look look;
  if (with_watermark) look.reading = {read_watermark(), clock};
  for (const std::string_view key : keys) look.keys.push_back(peek(key));
  return look;
}

model::Claims MemoryRedis::lease(Keys keys, std::string_view lease, Millis window, std::optional<Micros> outdated) {
  model::Claims claims{.reading = {read_watermark(), clock}};
  for (const std::string_view key : keys) {
    const std::string guard = guard_key(key);
    const model::Seen seen = peek(key);
    const bool replaces = outdated && seen.lease.empty() && seen.origin.time <= *outdated;
    if (seen.state == model::Seen::State::empty || replaces) items[guard] = {std::string(lease), clock + window};
    claims.keys.push_back(get(guard) == lease ? model::Claim::taken : model::Claim::busy);
  }
  return claims;
}

std::size_t MemoryRedis::fill(std::span<const model::Fill> fills, std::string_view lease) {
  std::size_t stored = 0;
  for (const auto& [key, value, ttl, origin, origin_ttl] : fills) {
    const std::string guard = guard_key(key);
    if (get(guard) != lease) continue;
    items.erase(guard);
    items.erase(std::string(key));
    items[*value ? std::string(key) : guard] = {value->value_or(std::string(model::kNoRow)), clock + ttl};
    if (origin.kind != model::Origin::Kind::unknown) items[guard] = {origin.guard(lease), clock + origin_ttl};
    ++stored;
  }
  return stored;
}

void MemoryRedis::release(Keys keys, std::string_view lease) {
  for (const std::string_view key : keys) {
    if (get(guard_key(key)) == lease) items.erase(guard_key(key));
  }
}

}  // namespace freshet::fakes
