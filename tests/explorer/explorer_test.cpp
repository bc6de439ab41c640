#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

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
    {"ANearCopyAtLatest",
     {.writers = {{update_item}}, .readers = {{kLatest}}, .near = Near::readers, .cached = true},
     {Breach::notices_after_watermark}},
    {"ANearCopyWithinABound",
     {.writers = {{update_item}}, .readers = {{{within}}}, .near = Near::readers, .cached = true, .ticks = 1},
     {Breach::near_clock_stopped}},
    {"ANearCopyOfAbsence",
     {.writers = {{insert_item}}, .readers = {{{after, {"item:2"}}}}, .near = Near::readers, .cached = true},
     {Breach::notices_after_watermark}},
    {"ACopyThatIsOnItsWay",
     {.writers = {{update_item}}, .near = Near::readers, .cached = true, .copies_under_way = true},
     {Breach::overlapped_fetch_kept}},
    {"AnOwnWriteBesideACopy",
     {.writers = {{update_item}},
      .readers = {{kEventual}},
      .near = Near::readers_and_writers,
      .cached = true,
      .copies_under_way = true,
      .writers_invalidate = true},
     {Breach::own_write_not_forgotten}},
    {"ANearCacheThatLosesItsLink",
     {.writers = {{update_item}}, .near = Near::readers, .cached = true, .tracking_losses = 1},
     {Breach::copies_outlast_their_link}},
    {"ANearCacheInARedisFailover",
     {.writers = {{update_item}}, .near = Near::readers, .cached = true, .rollbacks = 1},
     {}},
    {"KeysThatLeaveUnannounced",
     {.writers = {{update_item}}, .near = Near::readers, .cached = true, .swaps = 1},
     {Breach::copies_outlast_a_swap}},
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

}  // namespace
}  // namespace freshet::explorer
