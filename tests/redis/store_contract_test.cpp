// What the protocol relies on Redis for. The explorer's fake has to pass too, or its findings would mean nothing.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fakes/memory_redis.h"
#include "model/guard.h"
#include "redis/store/commands.h"
#include "redis/store/fill_store.h"
#include "redis/store/store.h"
#include "support/deployment.h"
#include "support/labels.h"
#include "support/shop_tables.h"

namespace freshet::model {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::UnorderedElementsAre;

const std::string kStoreEra = "0123456789abcdef";

std::string stored_watermark(Offset begun, Offset applied, const std::string& era = kStoreEra) {
  return Watermark{.era = era, .begun = begun, .applied = applied}.encode();
}

/// The parameter says whether Redis is real.
class StoreContract : public testing::TestWithParam<bool> {
 protected:
  StoreContract() {
    if (!GetParam()) return;
    const auto endpoint = redis::Endpoint::parse(server_.emplace().url());
    store = &real_store_.emplace(endpoint, "freshet", support::kPatience);
    fills = &real_fills_.emplace(endpoint, "freshet", support::kPatience);
  }

  Claim lease(std::string_view key, std::string_view token, Millis window = 1h) {
    return fills->lease({&key, 1}, token, window, {}).keys.at(0);
  }
  bool fill(std::string_view key, const Value& value, std::string_view token, Millis ttl = 1h) {
    return fills->fill({{{key, &value, ttl}}}, token) == 1;
  }
  void put(std::string_view key, const Value& value, Millis ttl = 1h) {
    lease(key, "put");
    ASSERT_TRUE(fill(key, value, "put", ttl));
  }
  Seen look(std::string_view key) { return fills->look({&key, 1}, false).keys.at(0); }
  bool is_empty(std::string_view key) { return look(key).state == Seen::State::empty; }
  bool expires(std::string_view key) {
    fake_.clock += 1s;
    return support::eventually([&] { return is_empty(key); });
  }

  Store* store = &fake_;
  FillStore* fills = &fake_;

 private:
  fakes::MemoryRedis fake_;
  std::optional<sandbox::RedisServer> server_;
  std::optional<redis::Store> real_store_;
  std::optional<redis::FillStore> real_fills_;
};

LABEL_SUITE({quick});
LABEL_SUITE({tsan}, true);
TEST_P(StoreContract, FinishesAnInvalidationBeforeItsNextCall) {
  const std::vector<std::string> keys = support::numbered_keys(std::string(500, 'k'), 0, 30'000);
  put(keys.front(), "old");
  put(keys.back(), "old");
  store->begin_invalidating(keys, {kStoreEra, 7});
  EXPECT_EQ(store->read_watermark(), "");
  EXPECT_TRUE(is_empty(keys.front()) && is_empty(keys.back()));
}

TEST(RedisStore, MovesNoWatermarkAfterAnInvalidationThatFailedUnwatched) {
  const sandbox::RedisServer server;
  redis::Store store(redis::Endpoint::parse(server.url()), "freshet", support::kPatience);
  server.call({"ACL", "SETUSER", "default", "-unlink"});
  store.begin_invalidating(support::Keys{"k"}, {kStoreEra, 7});
  EXPECT_THROW(store.replace_checkpoint("", {stored_watermark(7, 7), "manifest"}), redis::CommandError);
  EXPECT_EQ(store.read_watermark(), "");
}

TEST_P(StoreContract, GivesOneLeaseAtATimeAndTakesOnlyItsFill) {
  EXPECT_EQ(lease("k", "first"), Claim::taken);
  EXPECT_EQ(lease("k", "first"), Claim::taken);
  EXPECT_EQ(lease("k", "second"), Claim::busy);
  EXPECT_THAT(look("k"), FieldsAre(Seen::State::leased, std::nullopt, testing::Not(""), Origin()));
  EXPECT_FALSE(fill("k", "theirs", "second"));
  EXPECT_TRUE(fill("k", "ours", "first"));
  EXPECT_FALSE(fill("k", "again", "first"));
  EXPECT_EQ(lease("k", "third"), Claim::busy);
  EXPECT_THAT(look("k"), FieldsAre(Seen::State::cached, "ours", "", Origin()));
}

TEST_P(StoreContract, TellsAbsenceFromEveryValue) {
  for (const Value& value : {Value(), Value(""), Value(kNoRow), Value("\0\xff\r\n"s)}) {
    put("k", value);
    EXPECT_THAT(look("k"), FieldsAre(Seen::State::cached, value, "", Origin()));
    EXPECT_EQ(lease("k", "next"), Claim::busy);
    store->invalidate({{"k"s}}, std::nullopt);
    EXPECT_TRUE(is_empty("k"));
  }
}

TEST_P(StoreContract, LeasesAnOutdatedValueWhichStaysUntilItsFill) {
  const std::array<std::string_view, 1> keys{"k"};
  const auto renew = [&](std::string_view token, Micros outdated) {
    return fills->lease(keys, token, 1h, outdated).keys.at(0);
  };
  for (const Value& value : {Value("new"), Value()}) {
    store->invalidate({{"k"s}}, std::nullopt);
    put("k", "old");
    EXPECT_EQ(renew("first", 0us), Claim::taken);
    EXPECT_EQ(renew("second", 0us), Claim::busy);
    EXPECT_THAT(look("k"), FieldsAre(Seen::State::cached, "old", "first", Origin()));
    const Origin origin{value ? Origin::Kind::loaded : Origin::Kind::absent, 1'800'000'000'000'007us, "basis"};
    EXPECT_EQ(fills->fill({{{"k", &value, 1h, origin, 1h}}}, "first"), 1U);
    EXPECT_THAT(look("k"), FieldsAre(Seen::State::cached, value, "", origin));
    EXPECT_EQ(lease("k", "third"), Claim::busy);
    EXPECT_EQ(renew("third", origin.time - 1us), Claim::busy);
    EXPECT_EQ(renew("third", origin.time), Claim::taken);
  }
}

TEST_P(StoreContract, RefusesAFillAfterAnInvalidationAReleaseOrTheWindow) {
  lease("invalidated", "token");
  fills->invalidate({{"invalidated"s}}, std::nullopt);
  lease("released", "token");
  fills->release({{std::string_view("released")}}, "another");
  EXPECT_FALSE(is_empty("released"));
  fills->release({{std::string_view("released")}}, "token");
  lease("late", "token", 1ms);
  ASSERT_TRUE(expires("late"));
  for (const char* key : {"invalidated", "released", "late"}) EXPECT_FALSE(fill(key, "old", "token")) << key;
}

TEST_P(StoreContract, ExpiresValuesAndAbsence) {
  put("value", "v", 1ms);
  put("absent", std::nullopt, 1ms);
  EXPECT_TRUE(expires("value") && expires("absent"));
}

TEST_P(StoreContract, ReplacesOnlyTheWatermarkThatIsExpected) {
  EXPECT_FALSE(store->replace_checkpoint("", {stored_watermark(1, 1), ""}));
  EXPECT_TRUE(store->replace_checkpoint("", {stored_watermark(1, 1), "rules"}));
  EXPECT_FALSE(store->replace_checkpoint("", {stored_watermark(2, 2), "other rules"}));
  EXPECT_TRUE(store->replace_checkpoint(stored_watermark(1, 1), {stored_watermark(3, 3), ""}));
  EXPECT_FALSE(store->replace_checkpoint(stored_watermark(1, 1), {stored_watermark(4, 4), ""}));
  store->invalidate({{redis::watermark_key("freshet")}}, std::nullopt);
  EXPECT_THAT(store->read_checkpoint(), FieldsAre(stored_watermark(3, 3), "rules"));
  EXPECT_EQ(fills->read_manifest(), "rules");
}

TEST_P(StoreContract, OnlyEverRaisesBegunWithinAnEra) {
  const std::string next_era = "0123456700000000";
  store->invalidate({}, Position{kStoreEra, 9});
  ASSERT_TRUE(store->replace_checkpoint("", {stored_watermark(1, 1), "rules"}));
  for (const Position& begun : {Position{kStoreEra, 0xa0}, Position{kStoreEra, 0x9f}, Position{next_era, 0xff}}) {
    fills->invalidate({}, begun);
  }
  EXPECT_TRUE(store->replace_checkpoint(stored_watermark(1, 1), {stored_watermark(2, 2), ""}));
  EXPECT_EQ(store->read_watermark(), stored_watermark(0xa0, 2));
  EXPECT_TRUE(store->replace_checkpoint(stored_watermark(2, 2), {stored_watermark(3, 3, next_era), ""}));
  EXPECT_EQ(store->read_watermark(), stored_watermark(3, 3, next_era));
}

TEST_P(StoreContract, StampsReadsAndLeasesWithTheWatermarkAndItsOwnTime) {
  ASSERT_TRUE(store->replace_checkpoint("", {stored_watermark(1, 1), "rules"}));
  const std::array<std::string_view, 1> keys{"k"};
  const Micros before = store->time();
  for (const Reading& reading : {fills->look(keys, true).reading, fills->lease(keys, "token", 1h, {}).reading}) {
    EXPECT_EQ(reading.watermark, stored_watermark(1, 1));
    EXPECT_TRUE(before <= reading.time && reading.time <= store->time());
  }
}

TEST_P(StoreContract, ScansEveryKeyThatAGlobMatches) {
  for (int number = 0; number < 50; ++number) put("a" + std::to_string(number), "v");
  put("a*1", "v");
  put("a*2", "v");
  lease("a*3", "token");
  const auto scan = [this](const std::string& glob) {
    std::set<std::string> keys;
    ScanPage page;
    do {
      page = store->scan(page.cursor, glob, 5);
      keys.insert(page.keys.begin(), page.keys.end());
    } while (page.cursor != 0);
    return keys;
  };
  EXPECT_THAT(scan("a\\**"), UnorderedElementsAre("a*1", "a*2"));
  EXPECT_THAT(scan(guard_glob("a\\**")), ElementsAre(guard_key("a*3")));
}

INSTANTIATE_TEST_SUITE_P(Real, StoreContract, testing::Values(true));
INSTANTIATE_TEST_SUITE_P(Fake, StoreContract, testing::Values(false));

}  // namespace
}  // namespace freshet::model
