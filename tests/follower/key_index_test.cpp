#include "follower/index/key_index.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fakes/manual_clock.h"
#include "fakes/memory_redis.h"
#include "follower/deletes/invalidator.h"
#include "model/guard.h"
#include "support/labels.h"
#include "support/property.h"

namespace freshet::follower {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using Names = std::vector<std::string>;
using FallbackCause = model::Fallback::Cause;

LABEL_FILE({quick});

/// The deleting half of a follower, for rules on item (id integer, sku text).
class IndexRig {
 public:
  explicit IndexRig(const Names& keys, std::size_t memory = 1U << 20U, Millis delete_again = 0ms, bool cascades = false)
      : rules_(rules_for(keys, delete_again)),
        mapper(rules_, schema_for(cascades), {}),
        index(rules_, redis, clock, memory, 200'000),
        invalidator(rules_, redis, index, clock, 200'000, {}, nullptr) {
    index.adopt(mapper);
  }

  void put(const Names& keys) {
    for (const std::string& key : keys) redis.set(key, "cached");
  }

  Names left() const {
    Names keys;
    for (const auto& [key, item] : redis.items) {
      if (!model::is_own_key(key) || model::guarded_key(key)) keys.push_back(key);
    }
    return keys;
  }

  void run_for(Duration duration) {
    for (const Instant end = clock.now() + duration; clock.now() < end;
         clock.sleep(std::max<Duration>(5ms, duration / 200))) {
      index.step();
      invalidator.step();
    }
  }

  /// A change of the row with these values. Nothing is a value that the log lacks.
  void change(std::optional<std::string> id, std::optional<std::string> sku = "",
              model::Change::Kind kind = model::Change::Kind::remove, model::Ancestor ancestor = 0) {
    model::Change change{.kind = kind, .relation = relation_, .ancestor = ancestor};
    for (const std::optional<std::string>& value : {id, sku, std::optional<std::string>()}) {
      change.before.push_back({value ? model::Cell::Kind::value : model::Cell::Kind::unknown,
                               static_cast<std::uint32_t>(change.bytes.size()),
                               static_cast<std::uint32_t>(value.value_or("").size())});
      change.bytes += value.value_or("");
    }
    change.after = change.before;
    rules::InvalidationBatch batch{.by_ancestor = true};
    mapper.map(change, batch);
    invalidator.trace_cascades(batch, mapper, {"era", 1});
    invalidator.drop(batch.drops, mapper, {"era", 1}, true);
  }

  void cascade(model::Ancestor ancestor) { change(std::nullopt, std::nullopt, model::Change::Kind::remove, ancestor); }

  /// Answers the look-up of every key that waits for one, with a barrier at 10.
  void look_up(const std::map<std::string, db::Ancestors>& answers) {
    Ancestry& ancestry = *index.ready(0)->ancestry();
    for (IndexedKey* key : ancestry.unasked(100))
      ancestry.file(key, answers.at(std::string(key->name())), true, clock.now());
    ancestry.await(10);
  }

  void resolve(const std::map<std::string, db::Ancestors>& answers) {
    run_for(20ms);
    look_up(answers);
    index.ready(0)->ancestry()->settle(10);
  }

  std::set<model::KeyPattern> pending() {
    model::Watermark mark;
    invalidator.sweeper().list_pending(mark);
    return mark.pending();
  }

 private:
  static rules::Rules rules_for(const Names& keys, Millis delete_again) {
    rules::Rules rules;
    for (const std::string& key : keys)
      rules.push_back({.name = key, .key = rules::KeyTemplate(key), .on = {{"item"}}, .delete_again = delete_again});
    return rules;
  }

  static std::shared_ptr<db::Schema> schema_for(bool cascades) {
    const model::Table item{.columns = {{"id", std::string(model::kIntegerShape)}, {"sku", ".*"}},
                            .members = {{1, ""}}};
    auto schema = std::make_shared<db::Schema>(db::Schema{.tables = {{"item", item}}});
    if (cascades) schema->lineages[{0, 0}] = {.columns = {"box_id"}};
    return schema;
  }

  rules::Rules rules_;
  std::shared_ptr<model::Relation> relation_ =
      std::make_shared<model::Relation>(model::Relation{1, "item", {"id", "sku", "box_id"}});

 public:
  fakes::MemoryRedis redis;
  fakes::ManualClock clock;
  rules::Mapper mapper;
  KeyIndex index;
  Invalidator invalidator;
};

Names numbered_names(const std::string& prefix, std::size_t count) {
  Names names(count);
  for (std::size_t number = 0; number < count; ++number) names[number] = prefix + std::to_string(number);
  return names;
}

db::Ancestors below(std::initializer_list<model::Ancestor> ancestors) {
  return std::vector(ancestors);
}

TEST(KeyIndex, DropsAGroupAtOnceWithTheKeysAndLeasesThatAreYetToBeAnnounced) {
  IndexRig rig({"page:{id}:{*}"});
  rig.put({"page:1:a", "page:10:a", "page:x:a"});
  rig.run_for(20ms);
  const std::size_t scans = rig.redis.scans;
  rig.redis.announces_late = true;
  rig.put({"page:1:b", model::guard_key("page:1:c"), model::guard_key("page:2:c")});
  rig.change("1");
  EXPECT_THAT(rig.left(), ElementsAre(model::guard_key("page:2:c"), "page:10:a", "page:x:a"));
  EXPECT_THAT(rig.pending(), IsEmpty());
  EXPECT_EQ(rig.redis.scans, scans);
}

TEST(KeyIndex, DropsExactlyWhatASweepWould) {
  support::check_property(
      [] {
        const Names templates{"k{id}:{*}",  "k{sku}:{*}",         "k{*}:{sku}",       "k{*}:{id}:{*}",  "k{*}{id}",
                              "k{id}:{*}:", "k{sku}:{*}:{id...}", "k{*}:{sku}:{sku}", "k{*}:{sku}:{*}", "k{*}"};
        IndexRig rig({templates[support::pick_index(templates.size())]});
        const Names fragments{":", ":", "1", "12", "a", ".*", "(?:", std::string(20, ':')};
        for (int count = 0; count < 40; ++count) rig.put({"k" + support::pick_text(fragments, 6)});
        rig.run_for(10ms);
        const std::string id = support::pick_index(2) == 0 ? "1" : "12";
        const std::string sku = support::pick_text(fragments, 2);
        std::vector<std::optional<std::string_view>> values;
        for (const std::string& name : rig.mapper.form(0).key().placeholders())
          values.emplace_back(name == "id" ? id : sku);
        const model::PatternSet group({rig.mapper.form(0).pattern(values)});
        Names expected = rig.left();
        std::erase_if(expected, [&group](const std::string& key) { return group.matches(key); });
        rig.change(id, sku);
        RC_ASSERT(rig.left() == expected);
        RC_ASSERT(rig.pending().empty());
      },
      200);
}

TEST(KeyIndex, ThousandsOfGroupsAreNotMergedForTheirSecondDelete) {
  IndexRig rig({"page:{id}:{*}"}, 1U << 20U, 500ms);
  rig.run_for(10ms);
  for (int id = 0; id < 3000; ++id) rig.change(std::to_string(id));
  rig.put({"page:7:late", "page:3000:unchanged"});
  rig.run_for(600ms);
  EXPECT_THAT(rig.left(), ElementsAre("page:3000:unchanged"));
  EXPECT_THAT(rig.invalidator.sweeper().merged(), IsEmpty());
  EXPECT_EQ(rig.invalidator.delayed_deletes().finished(), rig.invalidator.delayed_deletes().queued());
}

TEST(KeyIndex, LargeGroupsAndPartlyKnownOnesAreWalkedWithoutAScanAndListedUntilThen) {
  IndexRig rig({"page:{id}:{sku}:{*}"});
  rig.run_for(10ms);
  const std::size_t scans = rig.redis.scans;
  rig.put(numbered_names("page:1:a:", GroupDeleter::kLargestGroup + 1));
  rig.put({"page:2:a:0", "page:3:b:0", "page:4:c:0"});
  rig.run_for(20ms);
  rig.redis.announces_late = true;
  rig.change("1", "a");
  rig.change(std::nullopt, "b");
  rig.put({model::guard_key("page:5:b:0")});
  EXPECT_EQ(rig.pending().size(), 2);
  rig.run_for(50ms);
  EXPECT_THAT(rig.left(), ElementsAre("page:2:a:0", "page:4:c:0"));
  EXPECT_THAT(rig.pending(), IsEmpty());

  rig.change("", "", model::Change::Kind::truncate);
  rig.run_for(50ms);
  EXPECT_THAT(rig.left(), IsEmpty());
  EXPECT_EQ(rig.redis.scans, scans);
}

TEST(KeyIndex, SweepsCoverUntilItIsBuiltAndOnceItIsLost) {
  IndexRig rig({"page:{id}:{*}"});
  rig.put({"page:1:a", "page:2:a", "page:3:a"});
  EXPECT_THAT(rig.index.fallbacks(), ElementsAre(Pair(0, FallbackCause::building)));
  rig.change("1");
  EXPECT_EQ(rig.pending().size(), 1);
  rig.run_for(20ms);
  EXPECT_THAT(rig.left(), ElementsAre("page:2:a", "page:3:a"));
  EXPECT_EQ(rig.redis.scans, 1) << "the sweep has moved to the index";

  rig.redis.tracks = false;
  rig.put({"page:2:unheard"});
  rig.change("2");
  EXPECT_THAT(rig.index.fallbacks(), ElementsAre(Pair(0, FallbackCause::untracked)));
  EXPECT_EQ(rig.pending().size(), 1);
  rig.run_for(1s);
  EXPECT_THAT(rig.left(), ElementsAre("page:3:a"));

  rig.put({"page:3:unheard"});
  rig.redis.tracks = true;
  rig.run_for(2s);
  rig.change("3");
  EXPECT_THAT(rig.left(), IsEmpty());
}

TEST(KeyIndex, AWalkThatLosesTheIndexIsFinishedByAScan) {
  IndexRig rig({"page:{id}:{*}"});
  rig.put(numbered_names("page:1:", GroupDeleter::kLargestGroup + 1));
  rig.run_for(50ms);
  rig.change("1");
  rig.invalidator.step();
  const Sweeper& sweeper = rig.invalidator.sweeper();
  ASSERT_LT(sweeper.finished(), sweeper.promised());
  rig.redis.tracks = false;
  rig.run_for(200ms);
  EXPECT_THAT(rig.left(), IsEmpty());
  EXPECT_EQ(sweeper.finished(), sweeper.promised());
}

TEST(KeyIndex, ForgetsAKeyOnceNeitherItNorItsGuardIsThere) {
  IndexRig rig({"page:{id}:{*}", "item:{id}"});
  rig.put({"page:1:a", "page:1:b", model::guard_key("page:1:b"), "page:1:c", "item:1"});
  rig.run_for(20ms);
  EXPECT_EQ(rig.index.keys(), 3);
  rig.redis.items.erase("page:1:a");
  rig.redis.items.erase("page:1:b");
  rig.run_for(1100ms);
  EXPECT_EQ(rig.index.keys(), 2);
  rig.change("1");
  rig.run_for(1100ms);
  EXPECT_THAT(rig.left(), IsEmpty());
  EXPECT_EQ(rig.index.bytes(), 0);
}

TEST(KeyIndex, PastItsMemoryOnlyTheLargestRuleFallsBackAndItComesBackWhenThereIsRoom) {
  IndexRig rig({"large:{id}:{*}", "small:{id}:{*}"}, 10'000);
  rig.put({"small:1:a"});
  rig.run_for(20ms);
  rig.put(numbered_names("large:1:", 300));
  rig.redis.announces_late = true;
  rig.change("1");
  EXPECT_THAT(rig.index.fallbacks(), ElementsAre(Pair(0, FallbackCause::over_memory)));
  EXPECT_LE(rig.index.bytes(), 10'000);
  EXPECT_EQ(rig.redis.get("small:1:a"), std::nullopt);
  rig.run_for(100ms);
  EXPECT_THAT(rig.left(), IsEmpty());
  rig.run_for(61s);
  EXPECT_THAT(rig.index.fallbacks(), IsEmpty());
}

TEST(KeyIndex, IsNotBuiltForExactRulesOrWithNoMemory) {
  IndexRig exact({"item:{id}"});
  IndexRig off({"page:{id}:{*}"}, 0);
  exact.run_for(1s);
  off.run_for(1s);
  EXPECT_EQ(exact.redis.scans + off.redis.scans, 0);
  EXPECT_THAT(exact.index.fallbacks(), IsEmpty());
  EXPECT_THAT(off.index.fallbacks(), ElementsAre(Pair(0, FallbackCause::turned_off)));
}

TEST(KeysOfCascades, OnlyThoseBelowTheParentGoAndThoseWhoseParentsAreNotKnown) {
  IndexRig rig({"part:{id}"}, 1U << 20U, 0ms, true);
  rig.put({"part:1", "part:2", "part:3", "part:4"});
  rig.resolve(
      {{"part:1", below({7, 70})}, {"part:2", below({8, 70})}, {"part:3", below({})}, {"part:4", std::nullopt}});
  rig.redis.announces_late = true;
  rig.put({model::guard_key("part:5")});
  rig.cascade(7);
  EXPECT_THAT(rig.left(), ElementsAre("part:2", "part:3"));
  rig.cascade(70);
  EXPECT_THAT(rig.left(), ElementsAre("part:3"));
  EXPECT_THAT(rig.pending(), IsEmpty());
}

TEST(KeysOfCascades, ALookUpCountsOnlyOnceTheLogHasPassedItsBarrier) {
  IndexRig rig({"part:{id}"}, 1U << 20U, 0ms, true);
  rig.put({"part:1"});
  rig.run_for(20ms);
  // The parent was deleted before the look-up, and the log has yet to say so.
  rig.look_up({{"part:1", below({})}});
  rig.index.ready(0)->ancestry()->settle(9);
  rig.cascade(7);
  EXPECT_THAT(rig.left(), IsEmpty());
}

TEST(KeysOfCascades, ARowThatMayHaveOtherParentsIsLookedUpAgain) {
  IndexRig rig({"part:{id}"}, 1U << 20U, 0ms, true);
  rig.put({"part:1", "part:2", "part:3"});
  rig.resolve({{"part:1", below({7})}, {"part:2", below({8})}, {"part:3", below({9})}});
  rig.change("1", "", model::Change::Kind::update);
  rig.put({"part:1"});
  rig.change("", "", model::Change::Kind::relink, 8);
  EXPECT_THAT(rig.left(), ElementsAre("part:1", "part:2", "part:3"));
  rig.cascade(100);
  EXPECT_THAT(rig.left(), ElementsAre("part:3"));
}

TEST(KeysOfCascades, TheSecondDeleteTakesALateFillButNotANewKeyWhoseRowIsStillThere) {
  IndexRig rig({"part:{id}"}, 1U << 20U, 500ms, true);
  rig.put({"part:3"});
  rig.resolve({{"part:3", below({})}});
  rig.clock.sleep(1ms);
  rig.cascade(7);
  rig.put({"part:1", "part:2"});
  rig.resolve({{"part:1", below({})}, {"part:2", below({8})}});
  rig.run_for(600ms);
  EXPECT_THAT(rig.left(), ElementsAre("part:2", "part:3"));
}

}  // namespace
}  // namespace freshet::follower
