// The commands of frameworks that the tests do not run must hit as often through the gateway as on plain Redis.

#include <fmt/core.h>

#include <functional>

#include "support/site.h"

namespace freshet::support {
namespace {

/// One cached read of item:1, whose row is `row`, on the read of that number. Returns whether it was a hit.
using Fetch = std::function<bool(RawClient& client, const std::string& row, int number)>;

void expect_hits_of_plain_redis(const Fetch& fetch) {
  constexpr int kReads = 60;
  constexpr int kReadsOfARow = 20;
  Site site;
  site.serve(item_rule("item:{id}", "fill_window = '10m'"));
  RawClient gateway = site.client();
  RawClient plain(site.servers().redis.port());
  plain({"SELECT", "1"});
  std::string row = "tea";
  int hits = 0;
  for (int number = 0; number < kReads; ++number) {
    if (number > 0 && number % kReadsOfARow == 0) {
      row = fmt::format("row {}", number);
      site.change(fmt::format("update item set name = '{}' where id = 1", row));
      plain({"DEL", "item:1"});
    }
    const bool hit = fetch(gateway, row, number);
    EXPECT_EQ(hit, fetch(plain, row, number)) << "read " << number;
    EXPECT_EQ(site.redis({"GET", "item:1"}), plain({"GET", "item:1"})) << "read " << number;
    hits += hit ? 1 : 0;
  }
  EXPECT_EQ(hits, kReads - kReads / kReadsOfARow);
}

TEST(Frameworks, RailsExtendsAndThenReplacesAnEntryUnderRaceConditionTtl) {
  expect_hits_of_plain_redis([](RawClient& client, const std::string& row, int number) {
    const bool hit = client({"GET", "item:1"}) != "nil";
    // An entry holds its own expiry, which comes only after a time in which its row has not changed.
    const bool has_expired = hit && number < 20 && number % 5 == 0;
    if (has_expired) client({"SET", "item:1", fmt::format("{} extended at {}", row, number), "PX", "900000"});
    if (has_expired || !hit) client({"SET", "item:1", fmt::format("{} from {}", row, number), "PX", "900000"});
    return hit;
  });
}

TEST(Frameworks, SpringReadsByGetexForATimeToIdle) {
  expect_hits_of_plain_redis([](RawClient& client, const std::string& row, int) {
    const bool hit = client({"GETEX", "item:1", "PX", "900000"}) != "nil";
    if (!hit) client({"SET", "item:1", row, "PX", "900000"});
    return hit;
  });
}

}  // namespace
}  // namespace freshet::support
