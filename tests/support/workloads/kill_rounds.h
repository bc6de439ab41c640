#pragma once

#include <fmt/core.h>

#include <atomic>
#include <functional>
#include <random>
#include <thread>

#include "support/shop_tables.h"

namespace freshet::support {

inline constexpr int kRowsUnderKill = 40'000;

/// Kills the follower again and again under writes, and fails the test if a key is missed or a rule purged. The shop's
/// `item` must have the ids from 10 to kRowsUnderKill too. `write` runs statements, on a thread of its own.
inline void kill_follower_under_load(BaseDeployment& shop, const std::function<void(const std::string&)>& write) {
  shop.follow(kShopRules + rule("list:{id}:{*}", "'other'"));
  shop.put(numbered_keys("item:", 10, kRowsUnderKill));
  shop.put({"item:1", "list:2:a"});

  // Each row is changed once, so no later delete can make up for a missed one.
  std::atomic<int> next = 10;
  std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested() && next + 5 < kRowsUnderKill; next += 5) {
      write(fmt::format("update item set qty = 1 where id between {0} and {0} + 4; update other set qty = {0}",
                        next.load()));
      std::this_thread::sleep_for(Millis(1));
    }
  });
  std::minstd_rand random(7);
  for (int round = 0; round < 12; ++round) {
    // Even rounds end wherever the start has got to, odd ones in the middle of applying.
    if (round % 2 == 1) shop.sync();
    const int until = std::min<int>(next + static_cast<int>(random() % 300), kRowsUnderKill - 10);
    ASSERT_TRUE(eventually([&] { return next >= until; }));
    shop.follower().kill();
    if (round > 0) {
      EXPECT_THAT(shop.follower().log(), Not(HasSubstr("purging")));
    }
    shop.start();
  }
  writer.request_stop();
  writer.join();
  shop.sync();
  EXPECT_EQ(shop.missing(numbered_keys("item:", 10, kRowsUnderKill)), numbered_keys("item:", 10, next));
  EXPECT_THAT(shop.missing({"item:1", "list:2:a"}), IsEmpty());
}

}  // namespace freshet::support
