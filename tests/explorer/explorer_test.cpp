#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "explorer/search.h"
#include "explorer/world.h"

namespace freshet::explorer {
namespace {

using enum Write;
using RuleSet::cascaded;
using RuleSet::grouped;
using RuleSet::none;
using enum model::Level::Kind;

/// A small scenario, and the rules without which it goes wrong.
struct Case {
  std::string name;
  Scenario scenario;
  std::vector<Breach> needs;

  friend void PrintTo(const Case& value, std::ostream* out) { *out << value.name; }
};

const Read kEventual{eventual};
const Read kLatest{latest};
const Read kAside{.aside = true};
const Read kUnasked{.aside = true, .unasked = true};

const Read kPage{eventual, {"page:1:a"}};
const Call kInOneSnapshot{.keys = {"item:1", "item:2"}, .one_snapshot = true};
const Read kPart{eventual, {"part:2"}};

const std::vector<Case> kCases{
    {"ASlowFill",
     {.writers = {{update_item}}, .readers = {{kEventual}, {kEventual}}},
     {Breach::fill_without_lease, Breach::snapshot_before_lease, Breach::no_gate, Breach::applied_before_unlink}},
    {"AMigratingSlot",
     {.writers = {{update_item}}, .readers = {{kEventual}}, .migrating = true},
     {Breach::value_unlinked_before_guard}},
    {"CachedAbsence",
     {.writers = {{insert_item}}, .readers = {{{eventual, {"item:2"}}}, {{latest, {"item:2"}}}}},
     {Breach::fill_without_lease}},
    {"CommitsThatBecomeVisibleOutOfOrder",
     {.writers = {{update_item}, {insert_item}}, .readers = {{{after, {"item:1", "item:2"}}}}, .cached = true},
     {Breach::no_gate}},
    {"ALinkRemovedBeforeTheLookup",
     {.writers = {{rename_actor, remove_actor}}, .readers = {{{after, {"film:1"}}}}, .cached = true},
     {Breach::applied_ahead_of_lookup}},
    {"ASweep",
     {.writers = {{truncate_items}}, .readers = {{kEventual}, {kLatest}}},
     {Breach::values_swept_before_guards, Breach::sweeps_not_listed}},
    {"TheFirstStart", {.writers = {{update_item}}, .readers = {{kLatest}}, .cached = true, .cold_start = true}, {}},
    {"TheLatestLevel",
     {.writers = {{update_item}}, .readers = {{kLatest}, {kLatest}}, .cached = true},
     {Breach::value_read_before_watermark, Breach::barrier_from_before_the_read}},
    {"TheWithinLevel",
     {.writers = {{update_item}}, .readers = {{{within}}}, .cached = true, .ticks = 2},
     {Breach::barrier_before_time}},
    {"ALaggingReplica",
     {.writers = {{update_item}}, .readers = {{kEventual}, {kLatest}}, .replica = true},
     {Breach::replica_not_checked, Breach::begun_read_before_lease, Breach::begun_raised_after_unlink}},
    {"AWriterThatInvalidates",
     {.writers = {{update_item}}, .readers = {{kEventual}}, .writers_invalidate = true, .replica = true, .ticks = 1},
     {Breach::begun_lowered}},
    {"ALostMessage", {.writers = {{update_item}}, .readers = {{kEventual, kLatest}}, .lost_messages = 1}, {}},
    {"AFollowerKilledInASweep",
     {.writers = {{truncate_items}}, .readers = {{kLatest}}, .cached = true, .lost_messages = 1},
     {}},
    {"AnEviction", {.writers = {{update_item}}, .readers = {{kLatest}}, .evictions = 1}, {}},
    {"AnExpiredLease",
     {.writers = {{update_item}}, .readers = {{kEventual}, {kEventual}}, .lease_expiries = 1},
     {Breach::fill_without_lease}},
    {"ARedisFailover",
     {.writers = {{update_item}}, .readers = {{kLatest}}, .cached = true, .rollbacks = 1},
     {Breach::applied_on_another_server}},
    {"ARedisFailoverPastTheLog",
     {.writers = {{update_item}}, .cached = true, .log_discarded = true, .rollbacks = 1},
     {Breach::gap_in_log_ignored}},
    {"ADatabaseCrash", {.writers = {{update_item}}, .readers = {{kLatest}}, .crashes = 1}, {Breach::one_era_for_ever}},
    {"ADeposedLeader", {.writers = {{update_item}}, .cached = true, .depositions = 1}, {}},
    {"ASlowFillThroughTheGateway",
     {.writers = {{update_item}}, .readers = {{{.glance = Glance::value_only}}, {{.glance = Glance::with_guard}}}},
     {Breach::fill_without_lease, Breach::snapshot_before_lease}},
    {"CachedAbsenceThroughTheGateway",
     {.writers = {{insert_item}},
      .readers = {{{eventual, {"item:2"}}}, {{.level = after, .keys = {"item:2"}, .glance = Glance::value_only}}}},
     {Breach::fill_without_lease}},
    {"TheLatestLevelThroughTheGateway",
     {.writers = {{update_item}},
      .readers = {{{.level = latest, .glance = Glance::with_guard}}},
      .cached = true,
      .replica = true},
     {Breach::barrier_from_before_the_read, Breach::replica_not_checked}},
    {"OverlappingMisses",
     {.writers = {{update_item}}, .readers = {{kAside}, {kAside, kAside}}},
     {Breach::offer_without_witness, Breach::suspects_forgotten}},
    {"CacheAsideBesideALease",
     {.writers = {{update_item}}, .readers = {{{.level = latest, .aside = true}}, {kEventual}}},
     {}},
    {"CacheAsideInASweep",
     {.writers = {{truncate_items}}, .readers = {{kAside}, {kAside}}},
     {Breach::suspects_forgotten}},
    {"AnEvictedCountOfMisses",
     {.writers = {{update_item}}, .readers = {{kAside}, {kAside}}, .evictions = 1, .evictable = "freshet:m"},
     {Breach::evictions_not_noticed}},
    {"AnEvictedWitness",
     {.writers = {{update_item}}, .readers = {{kAside}, {kAside}}, .evictions = 1, .evictable = "freshet:g"},
     {}},
    {"AWriteThatFollowsNoMiss",
     {.writers = {{update_item}}, .readers = {{kUnasked}, {kAside}}},
     {Breach::change_listed_after_unlink, Breach::list_read_before_witness}},
    {"AWriteThatFollowsNoMissInASweep",
     {.writers = {{truncate_items}}, .readers = {{kUnasked}}, .evictions = 1},
     {Breach::list_read_before_witness}},
    {"AValuesOwnAge",
     {.writers = {{update_item}}, .readers = {{{within}, {within}}}, .cached = true, .ticks = 2},
     {Breach::age_counted_from_fill}},
    {"ADeferredDelete",
     {.writers = {{update_item}}, .readers = {{{within}}}, .cached = true, .max_staleness = true, .ticks = 2},
     {Breach::deferrals_not_listed}},
    {"ADeferredDeleteBesideAReplica",
     {.writers = {{update_item}},
      .readers = {{kEventual, kLatest}},
      .replica = true,
      .max_staleness = true,
      .ticks = 2},
     {}},
    {"ADeferredDeleteOfAFollowerThatIsKilled",
     {.writers = {{update_item}}, .cached = true, .max_staleness = true, .lost_messages = 1},
     {Breach::deferred_not_replayed}},
    {"ALeaseInAGroup",
     {.rules = grouped, .writers = {{update_item}}, .readers = {{kPage}}},
     {Breach::no_catch_up, Breach::guards_not_indexed}},
    {"TheLatestLevelInAGroup",
     {.rules = grouped, .writers = {{update_item}}, .readers = {{{latest, {"page:1:a", "page:1:b"}}}}, .cached = true},
     {Breach::applied_before_unlink}},
    {"AWalkOverTheIndex",
     {.rules = grouped, .writers = {{truncate_items}}, .readers = {{kPage}}},
     {Breach::no_catch_up, Breach::guards_not_indexed}},
    {"AnIndexThatIsBeingBuilt",
     {.rules = grouped, .writers = {{update_item}}, .readers = {{kPage}}, .cold_start = true},
     {Breach::scan_before_tracking}},
    {"ANewLeadersIndex",
     {.rules = grouped, .writers = {{update_item}}, .readers = {{kPage}}, .lost_messages = 1},
     {Breach::scan_before_tracking}},
    {"LostTracking",
     {.rules = grouped, .writers = {{update_item}}, .readers = {{kPage}}, .tracking_losses = 1},
     {Breach::lost_tracking_ignored, Breach::scan_before_tracking}},
    {"PruningBesideAFill",
     {.rules = grouped, .writers = {{update_item}}, .readers = {{kPage}}, .ticks = 1},
     {Breach::pruned_despite_guard}},
    {"AnEvictionInAGroup",
     {.rules = grouped,
      .writers = {{update_item}},
      .readers = {{kPage}},
      .ticks = 1,
      .evictions = 1,
      .evictable = "freshet:g"},
     {}},
    {"AGroupOnALaggingReplica",
     {.rules = grouped, .writers = {{update_item}}, .readers = {{kPage}}, .replica = true},
     {Breach::begun_raised_after_catch_up}},
    {"CacheAsideInAGroup",
     {.rules = grouped, .writers = {{update_item}}, .readers = {{{.keys = {"page:1:a"}, .aside = true}}}},
     {Breach::no_catch_up, Breach::guards_not_indexed}},
    {"ALookupAfterTheParentsDelete",
     {.rules = cascaded, .writers = {{delete_shelf}}, .readers = {{kPart}}},
     {Breach::ancestors_trusted_before_barrier, Breach::no_catch_up, Breach::guards_not_indexed}},
    {"ACascadeOnALaggingReplica",
     {.rules = cascaded, .writers = {{delete_box}}, .readers = {{kPart}}, .replica = true},
     {Breach::begun_raised_after_catch_up}},
    {"ABoxThatMoves",
     {.rules = cascaded, .writers = {{move_box, delete_shelf}}, .cached = true},
     {Breach::relink_ignored, Breach::ancestors_trusted_before_barrier}},
    {"APartThatMoves",
     {.rules = cascaded, .writers = {{move_part, delete_box}}, .cached = true},
     {Breach::move_ignored}},
    {"MovesThatBecomeVisibleOutOfOrder",
     {.rules = cascaded, .writers = {{move_box}, {move_part, delete_shelf}}, .cached = true},
     {Breach::move_ignored}},
    {"ACascadeWithoutTracking",
     {.rules = cascaded, .writers = {{delete_shelf}}, .readers = {{kPart}}, .tracking_losses = 1},
     {Breach::lost_tracking_ignored}},
    {"ASlowFunction",
     {.rules = none, .writers = {{update_item}}, .callers = {{{}}}},
     {Breach::stamp_after_query, Breach::no_gate}},
    {"AStampThatIsMadeAgain",
     {.rules = none, .writers = {{update_item}}, .callers = {{{}}}, .cached = true},
     {Breach::stamp_value_reused}},
    {"AFunctionAtLatest",
     {.rules = none, .writers = {{update_item}}, .callers = {{{latest}}}, .cached = true},
     {Breach::value_read_before_watermark}},
    {"AFunctionWithinABound",
     {.rules = none, .writers = {{update_item}}, .callers = {{{within}}}, .cached = true, .ticks = 1},
     {}},
    {"AFunctionBehindALookup",
     {.rules = none, .writers = {{rename_actor, remove_actor}}, .callers = {{{after, {"film:1"}}}}, .cached = true},
     {Breach::applied_ahead_of_lookup}},
    {"AFunctionInOneSnapshot",
     {.rules = none, .writers = {{insert_item}}, .callers = {{kInOneSnapshot, kInOneSnapshot}}},
     {Breach::snapshot_not_declared}},
    {"ANestedFunction",
     {.rules = none, .writers = {{insert_item}}, .callers = {{{.nested = {"item:2"}}}}},
     {Breach::parent_not_told}},
    {"ANestedHit",
     {.rules = none,
      .writers = {{insert_item}},
      .callers = {{{.keys = {"item:2"}}, {.nested = {"item:2"}}}},
      .cached = true},
     {Breach::parent_not_told}},
    {"AShapeThatComesAndGoes",
     {.rules = none, .writers = {{update_item}}, .callers = {{{}}}, .cached = true, .shapes_expire = true, .ticks = 1},
     {Breach::incarnation_reused}},
    {"AnEvictedStamp",
     {.rules = none,
      .writers = {{update_item}},
      .callers = {{{latest}}},
      .cached = true,
      .evictions = 1,
      .evictable = "freshet:stamp"},
     {Breach::stamp_value_reused}},
    {"ANewLeaderOfShapes",
     {.rules = none, .writers = {{truncate_items}}, .callers = {{{}}}, .cached = true, .depositions = 1},
     {}},
    {"AFunctionAfterACrash",
     {.rules = none, .writers = {{update_item}}, .callers = {{{latest}}}, .crashes = 1},
     {Breach::one_era_for_ever}},
    {"RivalFlushers",
     {.deferred = {Deferred::good, Deferred::poison}, .flushers = 2},
     {Breach::mark_not_compared, Breach::refusal_not_marked}},
    {"AFlusherThatIsKilled",
     {.deferred = {Deferred::good, Deferred::good, Deferred::poison}, .flushers = 1, .lost_messages = 2},
     {Breach::mark_after_the_writes}},
    {"ReadingAPendingWrite",
     {.deferred = {Deferred::good, Deferred::poison}, .flushers = 1, .overlay_readers = 2, .cached = true},
     {Breach::overlay_read_after_value, Breach::overlay_removed_first}},
};

class Exhaustive : public testing::TestWithParam<Case> {};

TEST_P(Exhaustive, FindsNoViolation) {
  const Outcome outcome = explore_all(GetParam().scenario);
  EXPECT_EQ(outcome.violation, "") << outcome.schedule;
  fmt::print("{} states in {} runs\n", outcome.states, outcome.runs);

  for (const Breach breach : GetParam().needs) {
    Scenario broken = GetParam().scenario;
    broken.breach = breach;
    EXPECT_NE(explore_all(broken).violation, "") << "with Breach number " << static_cast<int>(breach);
  }
}

INSTANTIATE_TEST_SUITE_P(UnlessARuleIsBroken, Exhaustive, testing::ValuesIn(kCases), testing::PrintToStringParamName());

TEST(Explorer, HasACaseForEveryBreach) {
  std::set<Breach> tried{Breach::none};
  for (const Case& each : kCases) tried.insert(each.needs.begin(), each.needs.end());
  EXPECT_EQ(tried.size(), static_cast<std::size_t>(Breach::overlay_removed_first) + 1);
}

TEST(Explorer, PrintsAFailingScheduleAsSteps) {
  const Scenario scenario{.writers = {{update_item}}, .readers = {{kEventual}}, .breach = Breach::fill_without_lease};
  for (const Outcome& outcome : {explore_all(scenario), explore_some(scenario, 1, 10'000)}) {
    EXPECT_THAT(outcome.schedule,
                testing::ContainsRegex(R"([0-9]\. reader 1 +loads \{\} for item:1.*writer 1 +commits \{A\}.*)"
                                       R"(follower +unlinks .*reader 1 +fills item:1 with \{\}.*)"
                                       R"(Violation: .* item:1 lacks \{A\})"));
  }
}

Scenario random_scenario(std::uint64_t seed, RuleSet rules = RuleSet::exact) {
  const std::vector<std::string_view>& names = Layout::of(rules).keys;
  const int kinds_of_write = 1 + static_cast<int>(rules == RuleSet::exact ? remove_actor : insert_part);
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
  Scenario scenario = random_scenario(seed, std::array{grouped, cascaded, RuleSet::all}.at(seed % 3));
  scenario.tracking_losses = static_cast<int>(random() % 3);
  for (std::vector<Write>& writes : scenario.writers) {
    for (Write& write : writes) {
      if (scenario.rules == grouped) write = std::array{update_item, insert_item, truncate_items}.at(random() % 3);
      if (scenario.rules == cascaded)
        write = static_cast<Write>(static_cast<std::uint64_t>(delete_shelf) + random() % 5);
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
  const std::vector<std::string_view>& names = Layout::of(none).keys;
  for (const std::vector<Read>& reads : std::exchange(scenario.readers, {})) {
    std::vector<Call>& calls = scenario.callers.emplace_back();
    for (const Read& read : reads) {
      Call call{read.level, read.keys};
      if (random() % 3 == 0) call.nested = {names.at(random() % names.size())};
      call.one_snapshot = call.nested.empty() && scenario.crashes == 0 && random() % 3 == 0;
      calls.insert(calls.end(), 1 + random() % 2, call);
    }
  }
  scenario.rules = none;
  scenario.writers_invalidate = false;
  scenario.shapes_expire = random() % 4 == 0;
  scenario.lease_expiries = 0;
  return scenario;
}

class Seeded : public testing::TestWithParam<std::uint64_t> {};

TEST_P(Seeded, FindsNoViolationInLargeScenarios) {
  for (std::uint64_t seed = GetParam(); seed < GetParam() + 500; ++seed) {
    const Outcome outcome = explore_some(random_scenario(seed), seed << 32U, 50);
    ASSERT_EQ(outcome.violation, "") << "Seed " << seed << ":\n" << outcome.schedule;
  }
}

TEST_P(Seeded, FindsNoViolationThroughGateways) {
  for (std::uint64_t seed = GetParam(); seed < GetParam() + 250; ++seed) {
    const Outcome outcome = explore_some(random_gateway_scenario(seed), seed << 32U, 50);
    ASSERT_EQ(outcome.violation, "") << "Seed " << seed << ":\n" << outcome.schedule;
  }
}

TEST_P(Seeded, FindsNoViolationInGroupsAndCascades) {
  for (std::uint64_t seed = GetParam(); seed < GetParam() + 300; ++seed) {
    const Outcome outcome = explore_some(random_indexed_scenario(seed), seed << 32U, 25);
    ASSERT_EQ(outcome.violation, "") << "Seed " << seed << ":\n" << outcome.schedule;
  }
}

TEST_P(Seeded, FindsNoViolationInCachedFunctions) {
  for (std::uint64_t seed = GetParam(); seed < GetParam() + 200; ++seed) {
    const Outcome outcome = explore_some(random_scenario_of_functions(seed), seed << 32U, 15);
    ASSERT_EQ(outcome.violation, "") << "Seed " << seed << ":\n" << outcome.schedule;
  }
}

INSTANTIATE_TEST_SUITE_P(FirstSeeds, Seeded, testing::Values(0, 1000));

}  // namespace
}  // namespace freshet::explorer
