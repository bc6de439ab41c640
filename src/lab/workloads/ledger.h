#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "base/time.h"
#include "lab/site/table.h"

namespace freshet::lab {

/// When each write of a run was acknowledged, by which its reads are judged. Thread-safe.
class Ledger {
 public:
  void acknowledge(RowId row, Version version, Instant time) {
    const std::lock_guard lock(mutex_);
    std::vector<Entry>& entries = rows_[row];
    // One that a later version has overtaken makes no read stale that was not so already.
    if (entries.empty() || entries.back().version < version) entries.push_back({version, time});
  }

  /// For how long `version` had been out of date when a read of it began. Zero if it was not.
  Duration staleness(RowId row, Version version, Instant began) const {
    const std::lock_guard lock(mutex_);
    const auto entries = rows_.find(row);
    if (entries == rows_.end()) return {};
    const auto next = std::ranges::upper_bound(entries->second, version, {}, &Entry::version);
    return next == entries->second.end() ? Duration() : std::max(Duration(), began - next->time);
  }

  std::vector<RowId> written_rows() const {
    const std::lock_guard lock(mutex_);
    std::vector<RowId> rows;
    rows.reserve(rows_.size());
    for (const auto& [row, entries] : rows_) rows.push_back(row);
    return rows;
  }

 private:
  struct Entry {
    Version version = 0;
    Instant time;
  };

  mutable std::mutex mutex_;
  std::map<RowId, std::vector<Entry>> rows_;
};

}  // namespace freshet::lab
