#include "support/workloads/history.h"

#include <fmt/format.h>

#include <algorithm>

namespace freshet::support {
namespace {

/// For each row, the highest version that was known at any given time.
class HighestKnown {
 public:
  using Timelines = std::map<int, std::vector<std::pair<Instant, History::Version>>>;

  explicit HighestKnown(Timelines timelines) : timelines_(std::move(timelines)) {
    for (auto& [row, timeline] : timelines_) {
      std::ranges::sort(timeline);
      History::Version highest = 0;
      for (auto& [time, version] : timeline) version = highest = std::max(highest, version);
    }
  }

  History::Version before(int row, Instant time) {
    const auto& timeline = timelines_[row];
    const auto later = std::ranges::lower_bound(timeline, std::pair(time, History::Version{0}));
    return later == timeline.begin() ? 0 : std::prev(later)->second;
  }

 private:
  Timelines timelines_;
};

HighestKnown::Timelines without_lost(HighestKnown::Timelines timelines, const History::Failover& failover) {
  for (auto& [row, timeline] : timelines) {
    for (auto& [time, version] : timeline) {
      if (failover.lost(row, version)) version = failover.survivors.at(static_cast<std::size_t>(row));
    }
  }
  return timelines;
}

}  // namespace

void History::committed(int row, Version version) {
  const Instant time = now();
  const std::lock_guard lock(mutex_);
  commits_[row].emplace_back(time, version);
}

void History::add(const Read& read) {
  const std::lock_guard lock(mutex_);
  reads_.push_back(read);
}

void History::failed_over(Failover failover) {
  const std::lock_guard lock(mutex_);
  failover_ = std::move(failover);
}

bool History::lost(int row, Version version) const {
  const std::lock_guard lock(mutex_);
  return failover_ && failover_->lost(row, version);
}

std::vector<std::string> History::violations() const {
  using enum model::Level::Kind;
  const std::lock_guard lock(mutex_);
  // A version that some read has returned is committed and visible, whether or not its writer has heard so.
  HighestKnown::Timelines timelines = commits_;
  for (const Read& read : reads_) timelines[read.row].emplace_back(read.ended, read.version);
  HighestKnown surviving(failover_ ? without_lost(timelines, *failover_) : HighestKnown::Timelines());
  HighestKnown all(std::move(timelines));

  std::vector<std::string> found;
  for (const Read& read : reads_) {
    if (read.level == eventual) continue;
    const Instant moment = read.level == after ? read.token_asked : read.began - read.bound;
    const char* level = read.level == latest ? "latest" : read.level == after ? "after" : "within";
    HighestKnown& known = failover_ && read.ended > failover_->at ? surviving : all;
    if (const Version required = known.before(read.row, moment); read.version < required) {
      found.push_back(fmt::format("{}: row {} was read as {}, not {}", level, read.row, read.version, required));
    } else if (failover_ && moment > failover_->at && failover_->lost(read.row, read.version)) {
      found.push_back(fmt::format("{}: row {} was read as {}, which was lost", level, read.row, read.version));
    }
  }
  return found;
}

}  // namespace freshet::support
