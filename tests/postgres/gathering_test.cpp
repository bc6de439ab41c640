#include "postgres/replication/gathering.h"

#include <gtest/gtest.h>

#include "support/labels.h"

namespace freshet::postgres {
namespace {

LABEL_FILE({quick});

constexpr Micros kLate = Millis(500);

/// A message every 10 microseconds, for a second.
Gathering amid_a_huge_transaction(std::size_t row_bytes = 100) {
  Gathering gathering;
  for (Micros sent{0}; sent < Millis(1000); sent += Micros(10)) {
    gathering.take_pause();
    gathering.note_message(sent, kLate, row_bytes);
  }
  return gathering;
}

TEST(Gathering, PausesLongerInAFloodOfNarrowRowsThanAfterOneLateCommit) {
  Gathering gathering;
  gathering.note_message({}, kLate, 100);
  const Duration short_pause = gathering.take_pause();
  EXPECT_GT(short_pause, Duration::zero());
  EXPECT_GT(amid_a_huge_transaction().take_pause(), short_pause);
  EXPECT_EQ(amid_a_huge_transaction(10'000).take_pause(), short_pause);
}

TEST(Gathering, SmallCommitsThatAllLookLateNeverGetTheLongPause) {
  Gathering gathering = amid_a_huge_transaction();
  const Duration long_pause = gathering.take_pause();
  gathering.note_commit();
  gathering.note_message(Millis(1000), kLate, 100);
  EXPECT_TRUE(gathering.in_flood());
  EXPECT_LT(gathering.take_pause(), long_pause);
}

TEST(Gathering, PausesNoMoreOnceNothingLateComes) {
  Gathering caught_up = amid_a_huge_transaction();
  caught_up.note_message(Millis(1000), Millis(1), 100);
  EXPECT_EQ(caught_up.take_pause(), Duration::zero());

  Gathering idle = amid_a_huge_transaction();
  idle.take_pause();
  EXPECT_EQ(idle.take_pause(), Duration::zero());
}

TEST(Gathering, AFloodOutlastsAHitchOfTheServerButNotASilence) {
  Gathering gathering = amid_a_huge_transaction();
  gathering.note_message(Millis(1020), kLate, 100);
  EXPECT_TRUE(gathering.in_flood());
  gathering.note_message(Millis(2000), kLate, 100);
  EXPECT_FALSE(gathering.in_flood());
}

}  // namespace
}  // namespace freshet::postgres
