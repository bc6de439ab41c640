#include "write_behind/flush_bell.h"

#include <gtest/gtest.h>

#include <future>

#include "support/labels.h"

namespace freshet::write_behind {
namespace {

LABEL_FILE({quick, tsan});

TEST(FlushBell, EndsARestWhetherItRingsBeforeOrDuringIt) {
  for (const auto ring : {&FlushBell::note_write, &FlushBell::hurry}) {
    for (const bool before : {true, false}) {
      FlushBell bell;
      std::stop_source stop;
      if (before) (bell.*ring)();
      auto rested = std::async(std::launch::async, [&] { return bell.rest(std::chrono::hours(1), stop.get_token()); });
      if (!before) (bell.*ring)();
      rested.wait_for(std::chrono::seconds(30));
      stop.request_stop();
      EXPECT_TRUE(rested.get());
    }
  }
}

TEST(FlushBell, ForgetsARingOnceItHasEndedARest) {
  FlushBell bell;
  bell.note_write();
  bell.hurry();
  bell.rest(std::chrono::hours(1), {});
  const Instant began = now();
  bell.rest(2 * FlushBell::kGather, {});
  EXPECT_GE(now() - began, 2 * FlushBell::kGather);
}

TEST(FlushBell, TellsAListenerOfBatchesUntilItLeaves) {
  FlushBell bell;
  std::string heard;
  std::shared_ptr<void> first = bell.listen([&heard] { heard += 'a'; });
  const std::shared_ptr<void> second = bell.listen([&heard] { heard += 'b'; });
  bell.announce_batch();
  first.reset();
  bell.announce_batch();
  EXPECT_EQ(heard, "abb");
}

}  // namespace
}  // namespace freshet::write_behind
