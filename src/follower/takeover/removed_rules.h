#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "model/manifest.h"
#include "model/watermark.h"

namespace freshet::follower {

/// Whether Redis lets the follower delete such keys. Throws Error.
using MayDelete = std::function<bool(const model::KeyPattern&)>;

/// What a new leader does about the rules that it does not have.
struct Removals {
  static constexpr std::size_t kMostRemembered = 100;

  /// For its manifest. There are more than kMostRemembered only if more have just gone, or are yet to be purged.
  std::vector<model::RemovedRule> remembered;
  std::set<model::Purge> purges;      ///< Of the rules that had a `load`, whose values Freshet itself stored.
  std::set<model::Purge> resumed;     ///< The pending purges that are still the follower's to do.
  std::vector<std::string> warnings;  ///< For each rule whose keys are left, with the command that drops them.
};

/// `before` is the last leader's manifest, `pending` the purges that it had not finished, and `after` the new leader's
/// manifest. A rule whose keys now have another form counts as removed. With no `may_delete`, any key may be deleted.
Removals find_removals(const model::Manifest& before, const std::set<model::Purge>& pending,
                       const model::Manifest& after, const MayDelete& may_delete);

/// The words that name a removed rule on the command line. The last serves where a present rule has the others.
std::vector<std::string> names_of_removed(const model::RuleOutline& outline);

}  // namespace freshet::follower
