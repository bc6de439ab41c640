#include "follower/lookups.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

namespace freshet::follower {
namespace {

constexpr std::size_t kQuestionsInOneQuery = 1000;

void answer_some(db::Database& database, const rules::Mapper& mapper, model::LookupId id,
                 std::span<const rules::PendingLookup> lookups, rules::InvalidationBatch& invalidations) {
  std::vector<db::Values> arguments;
  for (const rules::PendingLookup& pending : lookups) arguments.push_back(pending.arguments);
  for (const db::FoundRow& row : database.lookup(id, arguments)) {
    mapper.answer(id, lookups[row.asked], row.values, invalidations);
  }
}

}  // namespace

void run_lookups(db::Database& database, const rules::Mapper& mapper, rules::InvalidationBatch& invalidations) {
  for (const auto& [id, distinct] : std::exchange(invalidations.lookups, {})) {
    const std::vector<rules::PendingLookup> lookups(distinct.begin(), distinct.end());
    std::span<const rules::PendingLookup> left = lookups;
    try {
      while (!left.empty()) {
        const std::size_t count = std::min(left.size(), kQuestionsInOneQuery);
        answer_some(database, mapper, id, left.first(count), invalidations);
        left = left.subspan(count);
      }
    } catch (const db::LookupError& error) {
      invalidations.drops[id.rule].unsure = fmt::format("its `via` query failed: {}", error.what());
      for (const rules::PendingLookup& pending : left) mapper.give_up(id, pending, invalidations);
    }
  }
}

}  // namespace freshet::follower
