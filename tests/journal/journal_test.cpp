#include "journal/journal.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "journal/key_text.h"
#include "journal/recall.h"
#include "support/labels.h"

namespace freshet::journal {
namespace {

LABEL_FILE({quick});

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using Trace = rules::InvalidationTrace;

class JournalTest : public testing::Test {
 protected:
  JournalTest() {
    journal.follows({{"a", {{"item"}, {"tag", "it is ranged over"}}}, {"b", {{"item"}}}});
    journal.became(follower::Role::leader, {});
  }

  /// One commit, with a change for each key.
  void commit(const std::vector<std::string>& keys, model::LookupId id = {}) {
    const model::Change change{.relation = std::make_shared<model::Relation>(model::Relation{.name = "item"})};
    Trace trace;
    ++commits_;
    for (const std::string& key : keys) {
      trace.begin(change, commits_, {});
      trace.add_key(Trace::Provenance::of(trace.current(), id), key);
    }
    journal.applied({}, 0, std::move(trace));
  }

  History history_of(const std::string& key, const std::string& rule = "a") const {
    return recall(journal, {.rules = {rule}, .keys = {key}});
  }

  static std::vector<std::string> numbered(std::size_t count, const std::string& prefix) {
    std::vector<std::string> keys(count);
    for (std::size_t number = 0; number < count; ++number) keys[number] = prefix + std::to_string(number);
    return keys;
  }

  Journal journal{std::make_shared<const rules::Rules>(rules::Rules{{.name = "a"}, {.name = "b"}}),
                  db::Dialect::postgres};

 private:
  model::Offset commits_ = 0;
};

TEST_F(JournalTest, SaysSoOnceItHasForgottenChanges) {
  commit({"first"});
  EXPECT_THAT(history_of("first").changes, testing::SizeIs(1));
  EXPECT_FALSE(history_of("other").is_cut);
  for (int batch = 0; batch < 10; ++batch) commit(numbered(1900, std::string(1000, 'k')));
  EXPECT_THAT(history_of("first").changes, IsEmpty());
  EXPECT_TRUE(history_of("first").is_cut);
  std::size_t bytes = 0;
  for (const auto& batch : journal.memory().batches) bytes += batch->trace.weight();
  EXPECT_LE(bytes, Journal::kMostChanges.bytes);
}

TEST_F(JournalTest, CountsWhatSurroundsASmallCommitAgainstItsBound) {
  for (int count = 0; count < 45'000; ++count) commit({"k"});
  const Memory memory = journal.memory();
  EXPECT_TRUE(memory.is_cut);
  const std::size_t each = memory.batches.front()->trace.weight() + sizeof(AppliedBatch) - sizeof(Trace);
  EXPECT_LE(memory.batches.size() * each, Journal::kMostChanges.bytes);
}

TEST_F(JournalTest, CountsTheKeysOfACommitThatAreTooManyToName) {
  commit(numbered(Trace::kMostSteps + 7, "k"));
  const auto unnamed = [](std::uint64_t count) { return Field(&ChangeReport::unnamed, count); };
  EXPECT_THAT(history_of("k0").changes, ElementsAre(unnamed(0))) << "It is known to have been among them.";
  EXPECT_THAT(history_of("k" + std::to_string(Trace::kMostSteps)).changes, ElementsAre(unnamed(7)));
  EXPECT_THAT(history_of("other", "b").changes, IsEmpty());
  EXPECT_EQ(summarize(journal, {}).rules.at("a").tables.front().drops, Trace::kMostSteps + 7);
}

TEST_F(JournalTest, TellsLongKeysApartByTheirEnds) {
  const std::string front(5000, 'k');
  commit({front + "1"});
  EXPECT_THAT(history_of(front + "1").changes, testing::SizeIs(1));
  EXPECT_THAT(history_of(front + "2").changes, IsEmpty());
}

TEST_F(JournalTest, ListsTenCommitsAndSaysThatThereAreMore) {
  for (std::size_t count = 0; count < kMostListed; ++count) commit({"k", "other", "k"});
  EXPECT_THAT(history_of("k").changes, testing::SizeIs(kMostListed));
  EXPECT_FALSE(history_of("k").more_changes);
  commit({"k"});
  EXPECT_TRUE(history_of("k").more_changes);
  EXPECT_EQ(history_of("k").changes.front().position, "0/B");
}

TEST_F(JournalTest, NamesTheTableThatDropsMostAndTheWideOnesThroughAReload) {
  commit({"1", "2"});
  commit({"3"}, {0, 1});
  journal.follows({{"b", {{"item"}}}, {"a", {{"tag", "it is ranged over"}, {"brand"}, {"item"}}}});
  commit({"4"}, {1, 2});
  EXPECT_THAT(summarize(journal, {}).rules.at("a").tables,
              ElementsAre(testing::FieldsAre("item", 3, ""), testing::FieldsAre("tag", 1, "it is ranged over")));
}

TEST_F(JournalTest, KeepsOneEntryForAPurgeThatRecursAndFollowsItToItsEnd) {
  const model::KeyPattern pattern{"a:", "[0-9]+"};
  journal.purging({follower::Cause::new_era, "once"}, {{"a:{id}", pattern}});
  journal.sweeping({}, false);
  for (int time = 0; time < 500; ++time) journal.purging({follower::Cause::unlogged, "often"}, {{"a:{id}", pattern}});
  journal.sweeping({{pattern, 0.25}}, false);
  const std::vector<PurgeReport> found = history_of("a:1").purges;
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(std::tie(found[0].times, found[0].state, found[0].progress), std::tuple(500U, "purging", 0.25));
  EXPECT_EQ(std::tie(found[1].reason, found[1].state), std::tuple("once", "done"));
  EXPECT_THAT(history_of("a:x").purges, IsEmpty());
  journal.sweeping({}, false);
  EXPECT_EQ(history_of("a:1").purges.front().state, "done");
}

TEST(PurgeLog, CallsAnotherProcesssPurgeStoppedOnceItFallsSilent) {
  PurgeLog log;
  const auto state_after = [&log](Duration time) {
    return log.find([](const model::KeyPattern&) { return true; }, wall_time() + time).at(0).state;
  };
  log.hear({.id = "1", .purges = {{"a", {"a", ""}}}, .progress = 0.5});
  log.sweeping({}, false);
  EXPECT_EQ(state_after(-std::chrono::hours(1)), "purging");
  EXPECT_EQ(state_after(std::chrono::hours(1)), "stopped");
  log.hear({.id = "1", .is_done = true});
  EXPECT_EQ(state_after(std::chrono::hours(1)), "done");
  EXPECT_EQ(log.count(static_cast<std::size_t>(follower::Cause::asked)), 1);
}

TEST_F(JournalTest, TimesNeitherReplayedCommitsNorThoseWithoutATime) {
  const auto time = std::chrono::floor<Micros>(std::chrono::system_clock::now().time_since_epoch());
  const std::vector<model::Entry> entries{{.commit = 9, .changes = {{}}, .time = time},
                                          {.commit = 10, .changes = {{}}},
                                          {.commit = 11, .changes = {{}}, .time = time - std::chrono::hours(1)},
                                          {.commit = 12, .changes = {{}}, .time = Micros::max()}};
  journal.applied(entries, 10, {});
  const auto [count, sum, buckets] = journal.commit_to_delete();
  EXPECT_EQ(buckets.front().cumulative_count, 1) << "A clock that is ahead gives zero.";
  EXPECT_EQ(buckets[buckets.size() - 2].cumulative_count, 1);
  EXPECT_EQ(count, 2);
  EXPECT_GE(sum, 3600);
}

TEST(KeyText, EscapesOnlyWhatCannotBeShownAndReadsItBack) {
  EXPECT_EQ(printable("th\u00e9\\<b>"), "th\u00e9\\<b>");
  const std::string binary("a\0\xff\\x41\n", 8);
  EXPECT_EQ(printable(binary), R"(a\x00\xff\x5cx41\x0a)");
  EXPECT_EQ(unescaped(printable(binary)), binary);
  EXPECT_EQ(unescaped(R"(\xg1\x-1\x4)"), R"(\xg1\x-1\x4)");
}

}  // namespace
}  // namespace freshet::journal
