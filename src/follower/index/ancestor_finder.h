#pragma once

#include <set>
#include <vector>

#include "base/clock.h"
#include "follower/barriers.h"
#include "follower/index/key_index.h"

namespace freshet::follower {

/// Asks the database for the ancestors of newly indexed keys, a batch at a time and for a fifth of the time at most.
class AncestorFinder {
 public:
  AncestorFinder(const rules::Rules& rules, KeyIndex& index, db::Database& database, Barriers& barriers,
                 const Clock& clock)
      : rules_(rules), index_(index), database_(database), barriers_(barriers), clock_(clock) {}

  /// Every commit before `handled` has had its cascades traced.
  void step(const db::Schema& schema, model::Offset handled);
  Instant due() const { return busy_ ? next_ : Instant::max(); }

  /// The rules whose last look-up failed.
  const std::set<std::size_t>& failing() const { return failing_; }

 private:
  void look_up(const db::Schema& schema, std::size_t rule, RuleIndex& index);
  std::vector<db::Ancestors> ask(const std::vector<model::LookupId>& entries, const std::vector<db::Values>& keys);

  const rules::Rules& rules_;
  KeyIndex& index_;
  db::Database& database_;
  Barriers& barriers_;
  const Clock& clock_;
  Instant next_{};
  std::size_t next_rule_ = 0;
  bool busy_ = false;
  std::set<std::size_t> failing_;
};

}  // namespace freshet::follower
