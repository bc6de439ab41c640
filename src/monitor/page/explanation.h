#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "monitor/journal.h"

namespace freshet::monitor {

struct Clue {
  std::shared_ptr<const AppliedBatch> batch;
  rules::InvalidationTrace::Step step;
};

/// What a journal remembers of some keys. The lists have the newest first.
struct Explanation {
  std::vector<Clue> changes;
  std::vector<std::shared_ptr<const PurgeRecord>> purges;
  std::optional<WallTime> since;  ///< Of the oldest change that it remembers, of any key.
  bool has_gaps = false;          ///< Some batch since then was too large to remember whole.
};

/// Up to `most` changes, and as many purges, that dropped any of `keys` if it was there.
Explanation explain(const Journal& journal, std::span<const std::string> keys, std::size_t most);

/// The newest first.
std::vector<Clue> latest_changes(const Journal& journal, std::size_t most);

}  // namespace freshet::monitor
