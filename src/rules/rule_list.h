#pragma once

#include <span>

#include "rules/rule.h"

namespace freshet::rules {

/// A config's rules, and after them one for each shape that is followed. The former keep their places and addresses.
class RuleList {
 public:
  explicit RuleList(const Rules& configured);

  /// The same object for as long as this one lives.
  const Rules& all() const { return all_; }
  std::size_t configured() const { return configured_; }

  /// Returns those that were there before. There may be up to model::kMostShapes.
  std::vector<db::ShapeQuery> set_shapes(std::span<const db::ShapeQuery> shapes);

 private:
  Rules all_;
  std::size_t configured_;
};

}  // namespace freshet::rules
