#include "postgres/replication/catch_up_plan.h"

#include <gtest/gtest.h>
#include "support/labels.h"

namespace freshet::postgres {
namespace {

LABEL_FILE({quick});

constexpr std::uint64_t kMegabyte = std::uint64_t{1} << 20U;

TEST(CatchUpPlan, DecodesLittleTwiceWhenTheRestartPointStaysPut) {
  const model::Offset end = kMostDecodedInACall;
  SlotPlaces slot;
  std::uint64_t decoded = 0;
  while (slot.confirmed < end) {
    const model::Offset stop = next_stop(slot, 0, end).value();
    ASSERT_GT(stop, slot.confirmed);
    EXPECT_LE(stop - slot.confirmed, kLargestChunk);
    decoded += stop - slot.restart;
    slot.confirmed = stop;
  }
  EXPECT_LT(decoded, 4 * end);
  EXPECT_FALSE(next_stop(slot, 0, end + 1));
  slot.restart = end - kMegabyte;
  EXPECT_EQ(next_stop(slot, 0, end + 1), end + 1);
}

TEST(CatchUpPlan, PaysOnlyForABacklogThatOutweighsGettingBackToIt) {
  constexpr model::Offset kFrom = 2000 * kMegabyte;
  EXPECT_TRUE(pays_to_catch_up({kFrom, kFrom}, kFrom, kFrom + kLeastBacklog));
  EXPECT_FALSE(pays_to_catch_up({kFrom, kFrom}, kFrom, kFrom + kLeastBacklog - 1));
  EXPECT_FALSE(pays_to_catch_up({kFrom, kFrom + 1}, kFrom, kFrom + 100 * kMegabyte));
  EXPECT_FALSE(pays_to_catch_up({kFrom - 400 * kMegabyte, kFrom}, kFrom, kFrom + 50 * kMegabyte));
  EXPECT_TRUE(pays_to_catch_up({kFrom - 400 * kMegabyte, kFrom}, kFrom, kFrom + 150 * kMegabyte));
  EXPECT_FALSE(pays_to_catch_up({0, kFrom}, kFrom, 10 * kFrom));
}

}  // namespace
}  // namespace freshet::postgres
