#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "follower/index/ancestry.h"
#include "follower/index/key_set.h"
#include "follower/index/tag_map.h"
#include "model/store/key_tracker.h"
#include "rules/keys/key_groups.h"

namespace freshet::follower {

/// The keys of one rule that Redis may have, as a value or as a guard. A key stays until Redis says that it has
/// neither.
class RuleIndex {
 public:
  /// With `cascades`, it keeps the keys' ancestors too.
  RuleIndex(const rules::KeyForm& form, bool cascades);

  const rules::KeyGroups& groups() const { return groups_; }
  const KeySet& keys() const { return keys_; }

  /// Null if it keeps none.
  Ancestry* ancestry() { return ancestry_ ? &*ancestry_ : nullptr; }

  /// Adds a key, if it is the rule's. One that was only announced is `doubted`. Returns it if it is new.
  IndexedKey* add(std::string_view name, bool doubted);

  /// The keys of a pattern that the form has made. Nothing if that takes looking at over `most`, or for a pattern that
  /// is neither a group nor the whole rule, at more than a few.
  std::optional<std::vector<IndexedKey*>> find(const model::KeyPattern& pattern, std::size_t most);

  /// Forgets the ancestors of these keys.
  void relink(const rules::Drop& moved);

  /// Makes the keys that are doubted by now the ones to check, unless earlier ones are left.
  void begin_checks();
  bool has_checks() const { return !checking_.empty(); }

  /// Asks Redis about `most` of them, and removes those that have gone.
  void check(model::KeyTracker& tracker, std::size_t most);

  std::size_t bytes() const;

 private:
  void file_in_groups(IndexedKey* key);
  void remove(IndexedKey* key);

  rules::KeyGroups groups_;
  model::PatternSet whole_;
  KeySet keys_;
  TagMap by_group_;  ///< For groups that have no prefix.
  std::optional<Ancestry> ancestry_;
  std::pair<std::string, std::shared_ptr<const re2::RE2>> last_rest_;  ///< Groups with a prefix all have the same.
  std::vector<IndexedKey*> doubted_;
  std::vector<IndexedKey*> checking_;
};

}  // namespace freshet::follower
