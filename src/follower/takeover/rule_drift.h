#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/manifest.h"
#include "model/store/store.h"
#include "model/watermark.h"
#include "rules/rule.h"

namespace freshet::follower {

struct ShapeCounts {
  bool is_on = false;  ///< The leader has [memo].
  std::size_t tracked = 0;
  std::size_t refused = 0;
};

/// How a config's rules differ from the leader's. Each message names a rule and the fix; of many, the rest are counted.
struct Drift {
  std::vector<std::string> unfollowed;  ///< Rules that the leader lacks or defines otherwise; or a split brain.
  std::vector<std::string> surplus;     ///< Rules that only the leader has.
  std::vector<std::string> uncached;    ///< Rules that both have, and whose values the leader does not let be cached.
  std::size_t uncached_rules = 0;
  std::vector<std::string> misfits;  ///< Rules that both have, and that are cached although the schema has left them.
  std::set<std::string> degraded;    ///< The names of the rules of those two kinds.

  ShapeCounts shapes;

  /// The first two kinds.
  std::vector<std::string> all() const;
};

Drift find_drift(const rules::Rules& rules, const model::Manifest& leaders);

/// Compares a config's rules with the stored manifest, which it reads only when that has changed. Not thread-safe.
class DriftProbe {
 public:
  /// `rules` must outlive this.
  explicit DriftProbe(const rules::Rules& rules) : rules_(rules) {}

  /// From the rules that `mark` speaks of. Nothing if their manifest is gone, or has been replaced since. Throws Error.
  std::optional<Drift> read(model::Store& store, const model::Watermark& mark);

 private:
  const rules::Rules& rules_;
  std::string digest_;  ///< Of the manifest that `drift_` is from.
  std::optional<Drift> drift_;
};

}  // namespace freshet::follower
