#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "db/schema.h"
#include "explorer/scenario.h"
#include "model/change.h"
#include "rules/rule.h"

namespace freshet::explorer {

/// What one RuleSet stands for.
struct Layout {
  rules::Rules rules;
  std::shared_ptr<const db::Schema> schema;
  std::vector<std::string_view> keys;  ///< All that can be cached.

  static const Layout& of(RuleSet chosen);
};

/// For RuleSet::none. A shape reads what `film:{id}` does if it has the word film, and else what `item:{id}` does.
std::shared_ptr<const db::Schema> schema_of_shapes(std::span<const db::ShapeQuery> shapes);

/// What the log has for a write of item, film_actor or actor.
model::Change change_of(Write write);

/// The table `part`, with the columns id, name and box.
const std::shared_ptr<const model::Relation>& part_relation();

}  // namespace freshet::explorer
