#include "rules/rule_list.h"

#include <algorithm>

#include "base/error.h"
#include "model/shape.h"
#include "rules/mapping/binding.h"

namespace freshet::rules {
namespace {

Rule rule_for(const db::ShapeQuery& shape) {
  std::string key = "shape";
  for (std::size_t place = 0; place < model::kMostAnchors; ++place) {
    if (std::ranges::count(shape.sql.parameters(), model::anchor_name(place)) == 0) break;
    key += ":{" + model::anchor_name(place) + "}";
  }
  Rule rule{.name = model::Shape{shape.sql.text(), shape.path}.id(),
            .key = KeyTemplate(key),
            .reads = {shape.sql},
            .ignore = shape.settings->ignore,
            .functions = shape.settings->functions,
            .shape = shape,
            .where = shape.settings->where};
  rule.definition = digest(rule.name + definition_digest(rule));
  return rule;
}

}  // namespace

RuleList::RuleList(const Rules& configured) : configured_(configured.size()) {
  all_.reserve(configured_ + model::kMostShapes);
  all_.assign(configured.begin(), configured.end());
}

std::vector<db::ShapeQuery> RuleList::set_shapes(std::span<const db::ShapeQuery> shapes) {
  if (shapes.size() > model::kMostShapes) throw Error("there are too many shapes");
  std::vector<db::ShapeQuery> earlier;
  for (const Rule& rule : all_) {
    if (rule.shape) earlier.push_back(*rule.shape);
  }
  all_.resize(configured_ + shapes.size());
  for (std::size_t place = 0; place < shapes.size(); ++place) {
    const db::ShapeQuery& shape = shapes[place];
    const bool stays = place < earlier.size() && earlier[place].sql == shape.sql && earlier[place].path == shape.path;
    if (!stays) all_[configured_ + place] = rule_for(shape);
  }
  return earlier;
}

}  // namespace freshet::rules
