#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/config.h"
#include "follower/takeover/removed_rules.h"
#include "follower/takeover/rule_drift.h"
#include "rules/mapping/binding.h"
#include "support/labels.h"

namespace freshet::follower {
namespace {

using model::Manifest;
using model::Purge;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

LABEL_FILE({quick});

/// Adds the rule "PREFIX{id}", whose keys are the prefix and anything.
Manifest with_rule(Manifest manifest, const std::string& prefix, bool has_load, const std::string& version = {}) {
  manifest.rules[prefix + version] = {prefix, ".*"};
  manifest.outlines[prefix + version] = {prefix + "{id}", prefix + "{id}", has_load};
  return manifest;
}

Manifest with_many_rules(Manifest manifest, const std::string& family, std::size_t count, bool has_load) {
  for (std::size_t number = 0; number < count; ++number)
    manifest = with_rule(std::move(manifest), family + std::to_string(number) + ":", has_load);
  return manifest;
}

Purge purge_of_prefix(const std::string& prefix) {
  return {prefix + "{id}", {prefix, ".*"}};
}

TEST(Removals, ARuleThatKeepsItsKeysHasOnlyChanged) {
  const Removals removals = find_removals(with_rule({}, "a:", true), {}, with_rule({}, "a:", false, "2"), {});
  EXPECT_THAT(removals, testing::FieldsAre(IsEmpty(), IsEmpty(), IsEmpty(), IsEmpty()));
}

TEST(Removals, ARuleThatStaysDoesNotKeepWhatItsTwinLoaded) {
  const Manifest after = with_rule({}, "a:", false);
  const Removals removals = find_removals(with_rule(after, "a:", true, "twin"), {}, after, {});
  EXPECT_THAT(removals.purges, ElementsAre(purge_of_prefix("a:")));
  EXPECT_THAT(removals.remembered, IsEmpty());
}

TEST(Removals, ARuleThatComesBackIsNoLongerRemoved) {
  const Manifest rule = with_rule({}, "a:", false);
  const Manifest without{.removed = find_removals(rule, {}, {}, {}).remembered};
  ASSERT_THAT(without.removed, SizeIs(1));
  EXPECT_THAT(find_removals(without, {}, {}, {}), testing::FieldsAre(without.removed, IsEmpty(), IsEmpty(), IsEmpty()));
  EXPECT_THAT(find_removals(without, {}, rule, {}).remembered, IsEmpty());
}

TEST(Removals, APendingPurgeGoesOnUnlessTheKeysAreTheApplications) {
  const Manifest after = with_rule({}, "stays:", false);
  const Manifest before = with_rule(with_rule(after, "loaded:", true), "own:", false);
  const std::set<Purge> pending{purge_of_prefix("stays:"), purge_of_prefix("loaded:"), purge_of_prefix("own:")};
  EXPECT_THAT(find_removals(before, pending, after, {}).resumed,
              ElementsAre(purge_of_prefix("loaded:"), purge_of_prefix("stays:")));
}

TEST(Removals, APendingPurgeThatRedisNowRefusesIsGivenUpWithAWarning) {
  const Manifest before{.removed = find_removals(with_rule({}, "a:", true), {}, {}, {}).remembered};
  const Removals removals = find_removals(before, {purge_of_prefix("a:")}, {}, [](const auto&) { return false; });
  EXPECT_THAT(removals.resumed, IsEmpty());
  EXPECT_THAT(removals.warnings, ElementsAre(HasSubstr("does not let this user")));
}

TEST(Removals, TheOldestAreForgottenButNotBeforeTheirPurgeHasEnded) {
  constexpr std::size_t kMany = Removals::kMostRemembered + 50;
  const Removals first = find_removals(with_many_rules({}, "a", kMany, true), {}, {}, {});
  ASSERT_THAT(first.purges, SizeIs(kMany));

  const Manifest before = with_rule({.removed = first.remembered}, "latest:", false);
  const Removals cut_short = find_removals(before, first.purges, {}, {});
  EXPECT_EQ(cut_short.resumed, first.purges);
  EXPECT_THAT(cut_short.remembered, SizeIs(kMany + 1));

  const Removals done = find_removals(before, {}, {}, {});
  ASSERT_THAT(done.remembered, SizeIs(Removals::kMostRemembered));
  EXPECT_EQ(done.remembered.front(), first.remembered[51]);
  EXPECT_EQ(done.remembered.back().outline.name, "latest:{id}");
}

TEST(Drift, PairsRulesByTheirPrefixWhereTheManifestHasNoOutlines) {
  const config::Config config = config::parse_config(R"(
      source.url = "postgres://db/shop"
      redis.url = "redis://cache"
      cache = [{ key = "same:{id}", on = "t" }, { key = "edited:{id}", on = "t" }, { key = "new:{id}", on = "t" }])",
                                                     "f.toml");
  const Manifest leaders{.rules = {{definition_digest(config.rules[0]), {"same:", ".*"}},
                                   {"one", {"edited:", ".*"}},
                                   {"two", {"gone:", ".*"}}}};
  const Drift drift = find_drift(config.rules, leaders);
  EXPECT_THAT(drift.unfollowed, ElementsAre(HasSubstr(R"(another definition of the rule "edited:{id}")"),
                                            HasSubstr(R"(lacks the rule "new:{id}")")));
  EXPECT_THAT(drift.surplus, ElementsAre(HasSubstr(R"(only the leader has the rule "gone:*")")));
}

TEST(Drift, NamesTenRulesAndCountsTheRest) {
  const Drift drift = find_drift({}, with_many_rules({}, "a", 500, false));
  ASSERT_THAT(drift.surplus, SizeIs(11));
  EXPECT_EQ(drift.surplus.back(), "only the leader has 490 more rules.");
}

}  // namespace
}  // namespace freshet::follower
