#include "follower/shapes/shape_registry.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace freshet::follower {
namespace {

// Deletes wait while shapes are read.
constexpr std::size_t kShapesInOneStep = 20;

}  // namespace

void ShapeRegistry::take(const model::Request& request) {
  if (request.kind == model::Request::kKeep) {
    for (const std::string_view id : split(request.argument, ' ')) {
      if (watch_.manifest().memo.shapes.contains(id)) used_[std::string(id)] = clock_.now();
    }
  }
  try {
    if (request.kind == model::Request::kTrack) ask(model::Shape::decode(request.argument));
  } catch (const Error& error) {
    log::debug("ignoring a request to track a shape: {}", error.what());
  }
}

void ShapeRegistry::ask(model::Shape shape) {
  const std::string id = shape.id();
  if (shape.size() > model::kLongestShape || waiting_.size() == model::kMostShapes) return;
  if (!watch_.manifest().memo.shapes.contains(id)) waiting_.emplace(id, std::move(shape));
}

/// The longest unused first.
std::deque<ShapeRegistry::Idle> ShapeRegistry::idle_shapes() const {
  std::deque<Idle> idle;
  for (const auto& [id, known] : watch_.manifest().memo.shapes) {
    const auto used = used_.find(id);
    const Instant since = used == used_.end() ? began_ : used->second;
    if (!known.shape.sql.empty() && clock_.now() >= since + kYieldAfter) idle.push_back({since, id});
  }
  std::ranges::sort(idle);
  return idle;
}

Purges ShapeRegistry::step() {
  if (clock_.now() < due()) return {};
  const model::ShapeTable& table = watch_.manifest().memo;
  std::deque<Idle> idle = idle_shapes();
  std::set<std::string> leaving;
  std::size_t bytes = 0;
  for (const auto& [id, known] : table.shapes) bytes += known.shape.size();
  const auto let_go = [&] {
    bytes -= table.shapes.at(idle.front().id).shape.size();
    leaving.insert(std::move(idle.front().id));
    idle.pop_front();
  };
  while (!idle.empty() && clock_.now() >= idle.front().since + kForgetAfter) let_go();

  std::vector<model::Shape> coming;
  const auto is_full = [&] {
    return model::ShapeTable::is_full(table.shapes.size() + coming.size() - leaving.size(), bytes);
  };
  while (!waiting_.empty() && coming.size() < (suspects_ > 0 ? 1 : kShapesInOneStep)) {
    while (is_full() && !idle.empty()) let_go();
    model::Shape shape = std::move(waiting_.extract(waiting_.begin()).mapped());
    if (is_full()) continue;
    bytes += shape.size();
    coming.push_back(std::move(shape));
  }
  suspects_ -= std::min<std::size_t>(suspects_, 1);
  if (clock_.now() >= next_expiry_) {
    next_expiry_ = clock_.now() + kYieldAfter;
    watch_.forget_failed_shapes();
  }
  return coming.empty() && leaving.empty() ? Purges() : follow(leaving, std::move(coming));
}

Purges ShapeRegistry::follow(const std::set<std::string>& leaving, std::vector<model::Shape> coming) {
  // A shape that changes its place is derived again, so as few move as can be.
  std::vector<model::Shape> shapes = watch_.shapes();
  for (std::size_t place = shapes.size(); !leaving.empty() && place-- > 0;) {
    if (!leaving.contains(shapes[place].id())) continue;
    std::swap(shapes[place], shapes.back());
    shapes.pop_back();
  }
  shapes.insert(shapes.end(), coming.begin(), coming.end());
  try {
    watch_.follow_shapes(shapes);
  } catch (const db::LookupError& error) {
    if (coming.size() == 1) {
      watch_.note_failed_shape(coming.front().id(), error.what());
    } else {
      suspects_ = coming.size();
      for (model::Shape& shape : coming) ask(std::move(shape));
    }
    return {};
  }
  for (const std::string& id : leaving) used_.erase(id);
  for (const model::Shape& shape : coming) used_[shape.id()] = clock_.now();
  return watch_.review();
}

}  // namespace freshet::follower
