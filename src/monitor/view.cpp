#include "monitor/view.h"

#include <algorithm>

#include "base/text.h"

namespace freshet::monitor {
namespace {

template <class Status>
std::string outage(std::string_view server, const Sample<Status>& sample) {
  return sample.status ? "" : fmt::format("{} cannot be read: {}", server, sample.failure);
}

std::string not_following(const journal::FollowerState& follower_state) {
  if (follower_state.role != follower::Role::starting) return {};
  return follower_state.failure.empty() ? "the follower is starting"
                                        : "the follower has failed, and says: " + follower_state.failure;
}

}  // namespace

std::vector<std::string> View::problems() const {
  std::vector<std::string> found{outage("the database", database), outage("Redis", cache)};
  // In an outage the follower would only say the same again.
  if (database.status && cache.status) found.push_back(not_following(follower_state));
  std::ranges::move(problems_of(database.status, cache.status), std::back_inserter(found));
  for (const rules::Rule& rule : subject.rules()) {
    const cache::LoadCounts loads = subject.loads_of(rule);
    if (!loads.is_failing() || (cache.status && cache.status->degraded_rules.contains(rule.name))) continue;
    found.push_back(
        fmt::format("`load` of the rule {} keeps failing: {}", quoted(rule.name), one_line(loads.last_error)));
  }
  if (stale_keys) {
    found.emplace_back(
        "in the last ten minutes, a key was still stale a minute after its delete. `freshet audit` lists such keys.");
  }
  for (const std::string& problem : process.problems) {
    if (std::ranges::count(found, problem) == 0) found.push_back(problem);
  }
  std::erase(found, "");
  return found;
}

std::string View::why_not_ready() const {
  if (!cache.status) return outage("Redis", cache);
  // Without the database a gateway still serves hits and passes commands through. Taking every gateway out of service
  // then would add an outage of the cache to that of the database.
  if (subject.stats != nullptr) return {};
  return database.status ? not_following(follower_state) : outage("the database", database);
}

std::optional<model::PurgeProgress> View::purging() const {
  const bool is_led = !database.status || database.status->led();
  return is_led && cache.status && cache.status->mark ? cache.status->mark->report.purging : std::nullopt;
}

std::optional<Micros> View::watermark_age() const {
  if (!cache.status) return std::nullopt;
  Micros oldest{0};
  for (const ShardStatus& shard : cache.status->shards) {
    if (!shard.age) return std::nullopt;
    oldest = std::max(oldest, *shard.age);
  }
  return oldest;
}

}  // namespace freshet::monitor
