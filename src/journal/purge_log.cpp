#include "journal/purge_log.h"

#include <algorithm>

#include "base/text.h"
#include "journal/key_text.h"

namespace freshet::journal {
namespace {

// `freshet purge` has been killed if it has said nothing for so long.
constexpr Duration kLongestSilence = std::chrono::seconds(10);

std::size_t weight_of(const follower::Reason& reason, const std::set<model::Purge>& purges) {
  constexpr std::size_t kSetNode = sizeof(model::Purge) + 32;
  std::size_t bytes = reason.text.size();
  for (const auto& [key, pattern] : purges)
    bytes += kSetNode + key.size() + pattern.prefix.size() + pattern.rest.size();
  return bytes;
}

std::string name_keys(const std::set<model::Purge>& purges) {
  constexpr std::size_t kMostNamed = 4;
  std::set<std::string> keys;
  for (const model::Purge& purge : purges) keys.insert(printable(purge.key_template));
  return keys.size() > kMostNamed ? counted(keys.size(), "rule") : join({keys.begin(), keys.end()}, ", ");
}

}  // namespace

PurgeLog::Record& PurgeLog::begin(const follower::Reason& reason, const std::set<model::Purge>& purges) {
  ++by_cause_.at(static_cast<std::size_t>(reason.cause));
  // One that comes over and over, as from a cascade in MySQL, must not push the others out.
  const auto earlier = std::ranges::find_if(
      records_, [&](const Record& record) { return record.reason == reason && *record.purges == purges; });
  if (earlier == records_.end()) {
    records_.push_front({reason, std::make_shared<const std::set<model::Purge>>(purges), weight_of(reason, purges)});
    bytes_ += records_.front().bytes;
  } else {
    records_.splice(records_.begin(), records_, earlier);
  }
  for (; records_.size() > 1 && (records_.size() > kMostPurges || bytes_ > kMostBytes); records_.pop_back())
    bytes_ -= records_.back().bytes;
  Record& record = records_.front();
  ++record.times;
  record.began = record.heard = wall_time();
  record.progress = 0;
  record.is_done = record.waits_for_shard = false;
  return record;
}

void PurgeLog::add(const follower::Reason& reason, const std::set<model::Purge>& purges) {
  const std::lock_guard lock(mutex_);
  begin(reason, purges);
}

void PurgeLog::sweeping(const follower::WholeSweeps& sweeps, bool lacks_shards) {
  const std::lock_guard lock(mutex_);
  for (Record& record : records_) {
    if (record.is_done || !record.id.empty()) continue;
    record.heard = wall_time();
    record.progress = 1;
    record.is_done = true;
    for (const model::Purge& purge : *record.purges) {
      const auto sweep = sweeps.find(purge.pattern);
      if (sweep == sweeps.end()) continue;
      record.progress = std::min(record.progress, sweep->second);
      record.is_done = false;
    }
    record.waits_for_shard = record.is_done && lacks_shards;
    if (lacks_shards) record.is_done = false;
  }
}

void PurgeLog::hear(const PurgeNews& news) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(records_, news.id, &Record::id);
  Record& record =
      known != records_.end() ? *known : begin({follower::Cause::asked, "someone ran `freshet purge`"}, news.purges);
  record.id = news.id;
  record.heard = wall_time();
  record.progress = news.is_done ? 1 : std::clamp(news.progress, 0.0, 1.0);
  record.is_done = news.is_done;
}

std::uint64_t PurgeLog::count(std::size_t cause) const {
  const std::lock_guard lock(mutex_);
  return by_cause_.at(cause);
}

std::vector<PurgeReport> PurgeLog::find(const std::function<bool(const model::KeyPattern&)>& covers,
                                        WallTime time) const {
  std::unique_lock lock(mutex_);
  const std::list<Record> records = records_;
  lock.unlock();
  std::vector<PurgeReport> found;
  for (const Record& record : records) {
    if (std::ranges::none_of(*record.purges, covers, &model::Purge::pattern)) continue;
    const bool has_stopped = !record.id.empty() && time > record.heard + kLongestSilence;
    found.push_back({.time_ms = in_millis(record.began),
                     .cause = std::string(kCauseNames.at(static_cast<std::size_t>(record.reason.cause))),
                     .reason = printable(one_line(record.reason.text)),
                     .keys = name_keys(*record.purges),
                     .times = record.times,
                     .state = record.is_done           ? "done"
                              : has_stopped            ? "stopped"
                              : record.waits_for_shard ? "waiting"
                                                       : "purging",
                     .progress = record.progress,
                     .done_ms = record.is_done ? in_millis(record.heard) : 0});
  }
  return found;
}

}  // namespace freshet::journal
