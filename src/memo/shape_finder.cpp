#include "memo/shape_finder.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "memo/sql/expansion.h"
#include "memo/untracked.h"

namespace freshet::memo {
namespace {

using AnchorValues = std::vector<std::vector<std::string>>;

/// No more than `most` + 1.
std::size_t combinations(model::AnchorSet pick, const AnchorValues& values, std::size_t most) {
  std::size_t count = 1;
  for (std::size_t place = 0; place < values.size(); ++place) {
    if ((pick >> place & 1U) != 0) count = std::min(count * values[place].size(), most + 1);
  }
  return count;
}

/// Nothing if they are too many.
std::optional<std::vector<std::string>> stamps_for(const model::Tracking& tracking, const AnchorValues& values) {
  std::vector<std::string> stamps;
  std::vector<std::string> chosen(values.size());
  for (const model::AnchorSet pick : tracking.picks) {
    const std::size_t count = combinations(pick, values, kMostStampsOfAQuery);
    if (pick != 0 && stamps.size() + count > kMostStampsOfAQuery + 1) return std::nullopt;
    for (std::size_t number = 0; number < count; ++number) {
      for (std::size_t place = 0, rest = number; place < values.size(); ++place) {
        if ((pick >> place & 1U) == 0) continue;
        chosen[place] = values[place][rest % values[place].size()];
        rest /= values[place].size();
      }
      stamps.push_back(tracking.stamp(pick, chosen));
    }
  }
  return stamps;
}

}  // namespace

bool ShapeFinder::has_form(const std::string& value, const std::string& form) {
  if (form == model::kAnything) return true;
  std::unique_lock lock(mutex_);
  if (forms_.size() > model::kMostShapes) forms_.clear();
  std::shared_ptr<const re2::RE2>& known = forms_[form];
  if (!known) known = model::compile_expression(form);
  const std::shared_ptr<const re2::RE2> expression = known;
  lock.unlock();
  return model::matches_all_of(*expression, value);
}

std::optional<std::vector<std::string>> ShapeFinder::fold_all(const Argument& argument, const model::Anchor& anchor) {
  std::vector<std::string> folded;
  if (anchor.folding == model::Folding::unknown)
    return argument.may_name_the_present ? std::nullopt : std::optional(folded);
  for (const std::string& value : argument.values) {
    // To MySQL, the number 0 equals the text 'abc'.
    const bool coerces = argument.may_be_number && anchor.folding != model::Folding::numeral && !value.empty() &&
                         value.find_first_not_of("0123456789.eE+-") == std::string::npos &&
                         std::ranges::count(value, '-') < 2 + std::ranges::count(lower_case(value), 'e');
    std::optional<std::string> text = model::fold(anchor.folding, value);
    if (!text || coerces || (anchor.folding == model::Folding::none && !has_form(value, anchor.form)))
      return std::nullopt;
    folded.push_back(std::move(*text));
  }
  return folded;
}

// An argument that cannot be an anchor gives another shape, in which it is just some constant.
ShapeFinder::Found ShapeFinder::find(const Statement& statement, const std::vector<std::string>& path,
                                     const model::ParsedShapes& known) {
  for (model::AnchorSet anchored = statement.anchorable();;) {
    model::Shape shape{statement.sql(anchored), path};
    const auto found = known.table.shapes.find(shape.id());
    if (found == known.table.shapes.end()) return {.unknown = std::move(shape)};
    if (const std::lock_guard lock(mutex_); true) used_.insert(found->first);
    const std::optional<model::Tracking>& tracking = found->second.tracking;
    if (!tracking && (!found->second.malformed || anchored == 0))
      throw Untracked(Untracked::Cause::derivation, found->second.refusal);
    if (!tracking) {
      anchored = 0;
      continue;
    }

    AnchorValues values;
    model::AnchorSet fitting = 0;
    std::pair<std::size_t, std::size_t> longest;  // Its size and its place.
    for (std::size_t place = 0; place < statement.arguments().size(); ++place) {
      if ((anchored >> place & 1U) == 0) continue;
      const auto folded = fold_all(statement.arguments()[place], tracking->anchors.at(values.size()));
      if (folded) fitting |= 1U << place;
      longest = std::max(longest, {values.emplace_back(folded.value_or(std::vector<std::string>())).size(), place});
    }
    if (fitting != std::exchange(anchored, fitting)) continue;
    if (std::optional<std::vector<std::string>> stamps = stamps_for(*tracking, values)) return {std::move(*stamps)};
    anchored &= ~(1U << longest.second);
  }
}

void ShapeFinder::ask_for(const model::Shape& shape, db::Dialect dialect, const model::ParsedShapes& known) {
  using enum Untracked::Cause;
  constexpr Duration kAskAgainAfter = Millis(500);
  if (shape.size() > model::kLongestShape)
    throw Untracked(limit, fmt::format("it is over {} long without its literals.", format_bytes(model::kLongestShape)));
  // No key is dropped while the leader reads a tree.
  constexpr double kMostTokensOfATree = 40'000;
  if (dialect == db::Dialect::postgres && may_expand_past(tokenize(shape.sql, {}, {}), kMostTokensOfATree))
    throw Untracked(limit,
                    "it nests BETWEEN or IN so deeply that its parse tree would be vast. Write it more plainly.");
  const std::string id = shape.id();
  // Shapes that never repeat must not push out any others.
  const bool may_ask = !known.is_full || turned_away_.contains(id);
  if (known.is_full) turned_away_.add(id);
  std::unique_lock lock(mutex_);
  std::erase_if(asked_, [&](const auto& entry) { return clock_.now() > entry.second + kAskAgainAfter; });
  if (may_ask && !asked_.contains(id) && asked_.size() < model::kMostShapes) {
    lock.unlock();
    requests_.send({std::string(model::Request::kTrack), shape.encode()});
    lock.lock();
    asked_[id] = clock_.now();
  }
  if (!known.is_full) throw Untracked(new_shape, "new: the follower has been asked to track this query.");
  throw Untracked(limit, fmt::format("the follower has {} shapes of queries, or {} of them, which is the most. Does "
                                     "some query's text differ in each call?",
                                     model::kMostShapes, format_bytes(model::kMostShapeBytes)));
}

void ShapeFinder::keep(std::string_view stamp, const model::ParsedShapes& known) {
  const auto found = known.ids.find(model::incarnation_of(stamp));
  const std::lock_guard lock(mutex_);
  if (found != known.ids.end()) used_.insert(found->second);
}

void ShapeFinder::report_use() {
  std::unique_lock lock(mutex_);
  if (used_.empty() || clock_.now() < next_report_) return;
  next_report_ = clock_.now() + std::chrono::seconds(10);
  const std::string ids = join({used_.begin(), used_.end()}, " ");
  used_.clear();
  lock.unlock();
  try {
    requests_.send({std::string(model::Request::kKeep), ids});
  } catch (const Error& error) {
    log::debug("the leader was not told which shapes are in use: {}", error.what());
  }
}

}  // namespace freshet::memo
