#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "model/key_pattern.h"
#include "rules/keys/router.h"

namespace freshet::write_behind {

/// The rows that the writes to some keys could reach.
struct Footprint {
  std::string rule;
  model::KeyPattern rule_keys;
  std::set<std::string> tables;    ///< Empty: any.
  std::optional<std::string> row;  ///< It differs between keys of the rule that name other rows. Nothing: any row.
  /// The columns by which the statements pick their row, and its values of those. Both are empty if that is not known.
  std::string columns;
  std::string values;
  std::set<std::string> parents;   ///< The tables that foreign keys lead to from `tables`, in any number of steps.
  bool absorbs_conflicts = false;  ///< It does not fail if it collides with another key's row in a unique index.

  /// Whether a write must stay behind an earlier one that is held. See Hold::is_blocked.
  bool must_follow(const Footprint& held, bool is_blocked) const;
  /// Whether a delete of `other`'s could cascade to these rows, or be refused for their sake.
  bool refers_to(const Footprint& other) const;
};

/// The footprints of one Router's keys. Not thread-safe.
class Footprints {
 public:
  Footprints(std::shared_ptr<const rules::Router> router, db::Dialect dialect);

  const std::shared_ptr<const rules::Router>& router() const { return router_; }
  /// `keys` is as in a Hold. A pattern that is no rule's could reach anything, and a key that is no rule's nothing.
  Footprint of(const model::KeyPattern& keys) const;

 private:
  struct OfRule {
    Footprint whole;
    std::vector<std::size_t> used;    ///< The placeholders that each statement has.
    std::vector<std::size_t> picked;  ///< The placeholder for each of `whole.columns`.
  };

  static OfRule read(const rules::Route& route, db::Dialect dialect);

  std::shared_ptr<const rules::Router> router_;
  std::map<const rules::Route*, OfRule> rules_;
};

}  // namespace freshet::write_behind
