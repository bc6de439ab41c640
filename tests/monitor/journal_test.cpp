#include "monitor/journal.h"

#include <gmock/gmock.h>

#include "monitor/page/explanation.h"
#include "monitor/page/key_text.h"
#include "support/labels.h"

namespace freshet::monitor {
namespace {

LABEL_FILE({quick});

rules::InvalidationTrace trace_of(const std::vector<std::string>& keys) {
  const model::Change change{.relation = std::make_shared<model::Relation>()};
  rules::InvalidationTrace trace;
  for (const std::string& key : keys) {
    trace.begin(change, 1);
    trace.add_key({trace.current()}, key);
  }
  return trace;
}

bool remembers(const Journal& journal, const std::string& key) {
  return !explain(journal, {&key, 1}, 1).changes.empty();
}

TEST(Journal, ForgetsTheOldestChangesPastSoManyKeys) {
  Journal journal(1);
  journal.applied({}, 0, trace_of({"first"}));
  journal.applied({}, 0, trace_of(std::vector<std::string>(Journal::kMostChanges.entries / 2, "a")));
  journal.applied({}, 0, trace_of(std::vector<std::string>(Journal::kMostChanges.entries / 2 - 1, "b")));
  EXPECT_TRUE(remembers(journal, "first"));
  journal.applied({}, 0, trace_of({"last"}));
  EXPECT_FALSE(remembers(journal, "first"));
  EXPECT_TRUE(remembers(journal, "a"));
}

TEST(Journal, KeepsLongKeysWithinItsBytes) {
  Journal journal(1);
  const std::string long_key(5000, 'k');
  journal.applied({}, 0, trace_of({"first"}));
  for (int batch = 0; batch < 5; ++batch) journal.applied({}, 0, trace_of(std::vector<std::string>(3000, long_key)));
  std::size_t bytes = 0;
  for (const auto& batch : journal.batches().newest()) bytes += batch->trace.weight();
  EXPECT_LE(bytes, Journal::kMostChanges.bytes);
  EXPECT_FALSE(remembers(journal, "first"));
  EXPECT_TRUE(remembers(journal, long_key));
  EXPECT_TRUE(explain(journal, {&long_key, 1}, 1).has_gaps);
}

TEST(Journal, CountsAPurgeThatRecursInOneRecord) {
  Journal journal(1);
  const std::set<model::Purge> purges{{"a:{id}", {"a:", "[0-9]+"}}};
  journal.purging({follower::Cause::new_era, "once"}, purges);
  for (int time = 0; time < 500; ++time) journal.purging({follower::Cause::unlogged, "often"}, purges);
  const std::array<std::string, 2> keys{"a:1", "a:x"};
  const auto found = explain(journal, std::span(keys).first(1), 10).purges;
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0]->times, 500);
  EXPECT_EQ(found[1]->reason.text, "once");
  EXPECT_THAT(explain(journal, std::span(keys).last(1), 10).purges, testing::IsEmpty());
}

TEST(Journal, TimesNeitherReplayedCommitsNorThoseWithoutATime) {
  const auto time = std::chrono::floor<Micros>(std::chrono::system_clock::now().time_since_epoch());
  const std::vector<model::Entry> entries{{.commit = 9, .changes = {{}}, .time = time},
                                          {.commit = 10, .changes = {{}}},
                                          {.commit = 11, .changes = {{}}, .time = time - std::chrono::hours(1)},
                                          {.commit = 12, .changes = {{}}, .time = Micros::max()}};
  Journal journal(1);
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
}  // namespace freshet::monitor
