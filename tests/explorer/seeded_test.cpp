#include <gtest/gtest.h>

#include <random>

#include "explorer/search.h"
#include "explorer/world.h"

namespace freshet::explorer {
namespace {

Scenario random_scenario(std::uint64_t seed, RuleSet rules = RuleSet::exact) {
  const std::vector<std::string_view>& names = Layout::of(rules).keys;
  const int kinds_of_write = 1 + static_cast<int>(rules == RuleSet::exact ? Write::remove_actor : Write::insert_part);
  std::mt19937_64 random(seed);
  const auto below = [&](int count) { return static_cast<int>(random() % static_cast<std::uint64_t>(count)); };
  const auto now_and_then = [&](int most) { return below(3) == 0 ? 1 + below(most) : 0; };
  Scenario scenario{.rules = rules,
                    .writers = std::vector<std::vector<Write>>(1 + random() % 3),
                    .readers = std::vector<std::vector<Read>>(2 + random() % 3),
                    .cached = below(2) == 0,
                    .cold_start = below(4) == 0,
                    .writers_invalidate = below(3) == 0,
                    .replica = below(2) == 0,
                    .migrating = below(3) == 0,
                    .log_discarded = below(2) == 0,
                    .ticks = below(4),
                    .lost_messages = now_and_then(3),
                    .evictions = now_and_then(3),
                    .lease_expiries = now_and_then(2),
                    .rollbacks = now_and_then(2),
                    .crashes = now_and_then(2),
                    .depositions = now_and_then(2)};
  for (std::vector<Write>& writes : scenario.writers) {
    for (int count = 1 + below(3); count > 0; --count) writes.push_back(static_cast<Write>(below(kinds_of_write)));
  }
  for (std::vector<Read>& reads : scenario.readers) {
    for (int count = 1 + below(4); count > 0; --count) {
      Read read{static_cast<model::Level::Kind>(below(4)), names};
      if (below(3) != 0) read.keys = {names.at(random() % names.size())};
      reads.push_back(read);
    }
  }
  scenario.max_staleness = below(4) == 0;
  return scenario;
}

/// A failover can lose the backlog, as the manual says. And a writer's own invalidation is not in the list of changes,
/// so nothing makes up for an evicted count of misses until the follower's.
Scenario random_gateway_scenario(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Scenario scenario = random_scenario(seed);
  scenario.rollbacks = 0;
  if (scenario.writers_invalidate) scenario.evictions = 0;
  for (std::vector<Read>& reads : scenario.readers) {
    for (Read& read : reads) {
      read.aside = read.keys.size() == 1 && random() % 3 != 0;
      if (!read.aside) read.glance = static_cast<Glance>(random() % 3);
    }
  }
  for (auto count = random() % 6; count > 0; --count)
    scenario.deferred.push_back(random() % 4 == 0 ? Deferred::poison : Deferred::good);
  scenario.flushers = 1 + static_cast<int>(random() % 3);
  scenario.overlay_readers = 2;
  return scenario;
}

/// Races are likelier among few keys, so most scenarios keep to one rule. Cache-aside has the limits given above.
Scenario random_indexed_scenario(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Scenario scenario = random_scenario(seed, std::array{RuleSet::grouped, RuleSet::cascaded, RuleSet::all}.at(seed % 3));
  scenario.tracking_losses = static_cast<int>(random() % 3);
  for (std::vector<Write>& writes : scenario.writers) {
    for (Write& write : writes) {
      if (scenario.rules == RuleSet::grouped)
        write = std::array{Write::update_item, Write::insert_item, Write::truncate_items}.at(random() % 3);
      if (scenario.rules == RuleSet::cascaded)
        write = static_cast<Write>(static_cast<std::uint64_t>(Write::delete_shelf) + random() % 5);
    }
  }
  if (scenario.rollbacks > 0 || (scenario.writers_invalidate && scenario.evictions > 0)) return scenario;
  for (std::vector<Read>& reads : scenario.readers) {
    for (Read& read : reads) read.aside = read.keys.size() == 1 && random() % 3 == 0;
  }
  return scenario;
}

/// A crash would end a transaction, which the callers here do not know.
Scenario random_scenario_of_functions(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Scenario scenario = random_scenario(seed);
  const std::vector<std::string_view>& names = Layout::of(RuleSet::none).keys;
  for (const std::vector<Read>& reads : std::exchange(scenario.readers, {})) {
    std::vector<Call>& calls = scenario.callers.emplace_back();
    for (const Read& read : reads) {
      Call call{read.level, read.keys};
      if (random() % 3 == 0) call.nested = {names.at(random() % names.size())};
      call.one_snapshot = call.nested.empty() && scenario.crashes == 0 && random() % 3 == 0;
      calls.insert(calls.end(), 1 + random() % 2, call);
    }
  }
  scenario.rules = RuleSet::none;
  scenario.writers_invalidate = false;
  scenario.shapes_expire = random() % 4 == 0;
  scenario.lease_expiries = 0;
  return scenario;
}

/// Keys are read again and again, since only a later read can find a copy.
Scenario random_near_scenario(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Scenario scenario = random_scenario(seed, seed % 4 == 0 ? RuleSet::all : RuleSet::exact);
  scenario.near = random() % 2 == 0 ? Near::readers : Near::readers_and_writers;
  scenario.copies_under_way = random() % 3 == 0;
  scenario.tracking_losses = static_cast<int>(random() % 2);
  scenario.swaps = random() % 4 == 0 ? 1 : 0;
  for (std::vector<Read>& reads : scenario.readers) {
    const std::vector<Read> once = reads;
    for (int again = 0; again < 2; ++again) reads.insert(reads.end(), once.begin(), once.end());
  }
  return scenario;
}

class Seeded : public testing::TestWithParam<std::uint64_t> {
 protected:
  static void explore(Scenario (*make)(std::uint64_t), std::uint64_t scenarios, std::uint64_t runs) {
    for (std::uint64_t seed = GetParam(); seed < GetParam() + scenarios; ++seed) {
      const Outcome outcome = explore_some(make(seed), seed << 32U, runs);
      ASSERT_EQ(outcome.violation, "") << "Seed " << seed << ":\n" << outcome.schedule;
    }
  }
};

TEST_P(Seeded, FindsNoViolationInLargeScenarios) {
  explore([](std::uint64_t seed) { return random_scenario(seed); }, 500, 50);
}

TEST_P(Seeded, FindsNoViolationThroughGateways) {
  explore(random_gateway_scenario, 250, 50);
}

TEST_P(Seeded, FindsNoViolationInGroupsAndCascades) {
  explore(random_indexed_scenario, 300, 25);
}

TEST_P(Seeded, FindsNoViolationInCachedFunctions) {
  explore(random_scenario_of_functions, 200, 15);
}

TEST_P(Seeded, FindsNoViolationWithANearCache) {
  explore(random_near_scenario, 150, 15);
}

INSTANTIATE_TEST_SUITE_P(FirstSeeds, Seeded, testing::Values(0, 1000));

}  // namespace
}  // namespace freshet::explorer
