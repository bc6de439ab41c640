#include "follower/lookups.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

namespace freshet::follower {
namespace {

constexpr std::size_t kQuestionsInOneQuery = 1000;
constexpr Duration kLongestForShapes = Millis(500);

struct Asker {
  model::LookupId id;
  const rules::PendingLookup* pending = nullptr;
};

/// What one query is asked, by any entries that have it.
using Questions = std::map<db::Values, std::vector<Asker>>;

void ask(db::Database& database, const rules::Mapper& mapper, model::LookupId query, Questions& questions,
         rules::InvalidationBatch& invalidations) {
  while (!questions.empty()) {
    std::vector<db::Values> arguments;
    std::vector<const std::vector<Asker>*> askers;
    auto next = questions.begin();
    for (; next != questions.end() && arguments.size() < kQuestionsInOneQuery; ++next) {
      arguments.push_back(next->first);
      askers.push_back(&next->second);
    }
    for (const db::FoundRow& row : database.lookup(query, arguments)) {
      for (const auto& [id, pending] : *askers[row.asked]) mapper.answer(id, *pending, row.values, invalidations);
    }
    questions.erase(questions.begin(), next);
  }
}

}  // namespace

void run_lookups(db::Database& database, const rules::Mapper& mapper, rules::InvalidationBatch& invalidations) {
  const auto lookups = std::exchange(invalidations.lookups, {});
  std::map<std::pair<std::string_view, std::string_view>, model::LookupId> shared;
  std::map<model::LookupId, Questions> by_query;
  for (const auto& [id, distinct] : lookups) {
    const db::Dependency& entry = mapper.dependency(id);
    invalidations.lookup_errors.try_emplace(id.rule);
    Questions& questions =
        by_query[entry.derived ? shared.try_emplace({entry.table, entry.via.value().text()}, id).first->second : id];
    for (const rules::PendingLookup& pending : distinct) questions[pending.arguments].push_back({id, &pending});
  }
  // The rules' own come first. A slow day must not keep their next deletes waiting for hundreds of shapes.
  const Instant give_up_shapes = now() + kLongestForShapes;
  for (auto& [query, questions] : by_query) {
    try {
      if (mapper.is_shape(query.rule) && now() > give_up_shapes) throw db::LookupError("there is no time left");
      ask(database, mapper, query, questions, invalidations);
    } catch (const db::LookupError& error) {
      for (const auto& [arguments, askers] : questions) {
        for (const auto& [id, pending] : askers) {
          invalidations.drops[id.rule].unsure = fmt::format("its `via` query failed: {}", error.what());
          invalidations.lookup_errors[id.rule] = db::StatementError::without_rows(error);
          mapper.give_up(id, *pending, invalidations);
        }
      }
    }
  }
}

}  // namespace freshet::follower
