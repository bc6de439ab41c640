#include <gmock/gmock.h>

#include "chaos/usage.h"
#include "support/labels.h"
#include "support/workloads/history.h"

namespace freshet::chaos {
namespace {

using support::History;

LABEL_FILE({quick, tsan, no_asan});

/// The new primary has version 1 of the row. Version 2 was seen at second 1, and lost at second 10.
std::vector<std::string> judge_around_a_failover(model::Level::Kind level, int second, History::Version version) {
  const auto at = [](int seconds) { return Instant() + std::chrono::seconds(seconds); };
  History history;
  history.add({.began = at(1), .ended = at(1), .version = 2});
  history.failed_over({.at = at(10), .survivors = {1}, .highest = 2});
  history.add({.level = level, .token_asked = at(5), .began = at(second), .ended = at(second), .version = version});
  return history.violations();
}

TEST(ChaosChecks, JudgeEachEraByItsOwnCommits) {
  using enum model::Level::Kind;
  EXPECT_THAT(judge_around_a_failover(latest, 9, 1), testing::ElementsAre("latest: row 0 was read as 1, not 2"));
  EXPECT_THAT(judge_around_a_failover(latest, 11, 1), testing::IsEmpty());
  EXPECT_THAT(judge_around_a_failover(latest, 11, 0), testing::ElementsAre("latest: row 0 was read as 0, not 1"));
  EXPECT_THAT(judge_around_a_failover(latest, 11, 2), testing::ElementsAre(testing::EndsWith("which was lost")));
  EXPECT_THAT(judge_around_a_failover(after, 11, 2), testing::IsEmpty());
}

TEST(ChaosChecks, TellALeakFromAPoolThatFills) {
  Usage usage;
  for (std::int64_t round = 0; round < 30; ++round) {
    usage.add({.kilobytes = 1000 * std::min<std::int64_t>(round, 10), .descriptors = round, .threads = 8});
  }
  EXPECT_THAT(usage.growth(), testing::ElementsAre("from 15 to 25 descriptors"));
}

}  // namespace
}  // namespace freshet::chaos
