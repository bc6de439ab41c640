#include "follower/lookup_holds.h"

#include <gtest/gtest.h>
#include "support/labels.h"

namespace freshet::follower {
namespace {

LABEL_FILE({quick});

TEST(LookupHolds, KeepsAppliedBackUntilTheLogPassesTheBarrier) {
  LookupHolds holds;
  holds.deepen(1);
  holds.add(10, 50);
  EXPECT_EQ(holds.limit(49), 10);
  EXPECT_EQ(holds.limit(50), 50);
}

TEST(LookupHolds, WaitsAgainForTheLookupsThatTheWaitBrought) {
  LookupHolds holds;
  holds.deepen(2);
  holds.add(10, 50);
  holds.add(40, 90);
  EXPECT_EQ(holds.limit(50), 10);
  EXPECT_EQ(holds.limit(90), 90);
}

TEST(LookupHolds, MovesOnUnderEndlessLookups) {
  LookupHolds holds;
  holds.deepen(2);
  model::Offset limit = 0;
  for (model::Offset handled = 10; handled <= 1000; handled += 10) {
    holds.add(handled - 10, handled + 20);
    limit = holds.limit(handled);
  }
  EXPECT_EQ(limit, 960);
}

}  // namespace
}  // namespace freshet::follower
