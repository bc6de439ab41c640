#include "memo/function_stats.h"

#include <algorithm>

#include "base/log.h"

namespace freshet::memo {
namespace {

constexpr Duration kNoteEvery = std::chrono::minutes(1);
constexpr Millis kShortestNoteLife = std::chrono::hours(24);

bool add_shapes(FunctionNote& note, const Stamps& stamps, const model::ParsedShapes& shapes) {
  bool has_grown = false;
  std::string_view last;
  for (const auto& [stamp, value] : stamps) {
    if (std::exchange(last, model::incarnation_of(stamp)) == model::incarnation_of(stamp)) continue;
    if (const auto id = shapes.ids.find(last); id != shapes.ids.end())
      has_grown = note.add_shape(id->second) || has_grown;
  }
  return has_grown;
}

}  // namespace

std::pair<const std::string, FunctionStats::Function>& FunctionStats::entry_of(std::string_view name) {
  const std::string_view function = function_of(name);
  if (const auto known = functions_.find(function); known != functions_.end()) return *known;
  return *functions_.try_emplace(std::string(functions_.size() < kMostFunctions ? function : kOthers)).first;
}

void FunctionStats::hit(std::string_view name, const Stamps& stamps, const model::ParsedShapes& shapes) {
  const std::lock_guard lock(mutex_);
  Function& function = entry_of(name).second;
  ++function.counts.hits;
  if (function.note.shapes.empty()) add_shapes(function.note, stamps, shapes);
}

void FunctionStats::missed(std::string_view name) {
  const std::lock_guard lock(mutex_);
  ++entry_of(name).second.counts.misses;
}

void FunctionStats::computed(const Grant& grant, const Footprint& footprint, Outcome outcome,
                             const model::ParsedShapes* shapes, Millis ttl) {
  const std::optional<Untracked>& why = footprint.untracked;
  if (why) outcome = why->lasts() ? Outcome::abandoned : Outcome::refused;
  std::unique_lock lock(mutex_);
  auto& [name, function] = entry_of(grant.name);
  FunctionCounts& counts = function.counts;
  ++(outcome == Outcome::stored ? counts.stored : outcome == Outcome::refused ? counts.refused : counts.abandoned);
  counts.computing += footprint.elapsed;

  const Instant time = clock_.now();
  bool has_news = function.note.add_session(grant.session.identity());
  if (shapes != nullptr && add_shapes(function.note, footprint.stamps, *shapes)) has_news = true;
  if (time > function.obstacle_until) function.note.obstacle.clear();
  if (outcome == Outcome::abandoned) {
    counts.last_error = why ? why->what() : "it threw, or its client did not cache it. See the application's log.";
    has_news = has_news || function.note.obstacle.empty();
    function.note.obstacle = counts.last_error;
    function.obstacle_until = time + kNoteEvery;
  }
  if (notes_ == nullptr || name == kOthers || (!has_news && time < function.next_note)) return;
  function.next_note = time + kNoteEvery;
  const FunctionNote note = function.note;
  lock.unlock();
  try {
    note.write(*notes_, name, std::max(ttl, kShortestNoteLife));
  } catch (const Error& error) {
    log::debug("no note of a cached function was left: {}", error.what());
  }
}

std::map<std::string, FunctionCounts> FunctionStats::counts() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, FunctionCounts> all;
  for (const auto& [name, function] : functions_) (all[name] = function.counts).shapes = function.note.shapes;
  return all;
}

}  // namespace freshet::memo
