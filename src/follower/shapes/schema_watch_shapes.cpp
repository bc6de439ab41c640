#include "base/text.h"
#include "follower/schema_watch.h"
#include "follower/shapes/tracking.h"

// What a SchemaWatch does for the rules that are shapes.
namespace freshet::follower {

std::vector<model::Shape> SchemaWatch::shapes() const {
  std::vector<model::Shape> shapes;
  for (const rules::Rule& rule : rules_) {
    if (rule.shape) shapes.push_back({rule.shape->sql.text(), rule.shape->path});
  }
  return shapes;
}

void SchemaWatch::follow_shapes(std::span<const model::Shape> shapes) {
  std::vector<db::ShapeQuery> queries;
  queries.reserve(shapes.size());
  for (const model::Shape& shape : shapes) {
    const std::size_t rule = list_.configured() + queries.size();
    const db::ShapeQuery* present = rule < rules_.size() ? &rules_[rule].shape.value() : nullptr;
    const bool stays = present != nullptr && present->sql.text() == shape.sql;
    try {
      queries.push_back({stays ? present->sql : db::SqlTemplate(shape.sql, memo_->dialect), shape.path, memo_});
    } catch (const ConfigError& error) {
      throw db::LookupError(error.what());
    }
  }
  database_.follow_shapes(queries);
  list_.set_shapes(queries);
  has_other_shapes_ = true;
}

/// Puts the shapes into `next`. Those that have `reasons` get new stamps.
void SchemaWatch::track_shapes(const std::map<std::size_t, std::string>& reasons, model::Manifest& next) {
  if (!memo_) return;
  next.memo.session = session_;
  const auto& earlier = manifest_.memo.shapes;
  for (const auto& entry : earlier) {
    if (entry.second.shape.sql.empty()) next.memo.shapes.insert(entry);
  }
  for (std::size_t rule = list_.configured(); rule < rules_.size(); ++rule) {
    const auto known = earlier.find(rules_[rule].name);
    // Nobody knows what the other writable host has done meanwhile.
    const bool goes_on = known != earlier.end() && !reasons.contains(rule) && next.split_brain == manifest_.split_brain;
    const model::KnownShape& shape = next.memo.shapes[rules_[rule].name] =
        track_shape(rules_, rule, *mapper_->schema(), goes_on ? &known->second : nullptr);
    if (shape.tracking) mapper_->track(rule, *shape.tracking);
  }
}

void SchemaWatch::renew_shape(std::size_t rule) {
  std::optional<model::Tracking>& tracking = manifest_.memo.shapes.at(rules_[rule].name).tracking;
  if (!tracking) return;
  tracking->incarnation = new_incarnation();
  mapper_->track(rule, *tracking);
  ++revision_;
}

void SchemaWatch::renew_shapes() {
  for (std::size_t rule = list_.configured(); rule < rules_.size(); ++rule) renew_shape(rule);
}

void SchemaWatch::note_failed_shape(const std::string& id, std::string_view error) {
  manifest_.memo.shapes[id] = {
      .refusal = fmt::format("it could not be read: {}. That will be tried again within a minute.", error)};
  ++revision_;
}

void SchemaWatch::forget_failed_shapes() {
  revision_ += std::erase_if(manifest_.memo.shapes, [](const auto& entry) { return entry.second.shape.sql.empty(); });
}

}  // namespace freshet::follower
