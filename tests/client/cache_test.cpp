// The library against Redis alone.

#include <csignal>

#include "model/guard.h"
#include "support/labels.h"
#include "support/library.h"
#include "support/refusal.h"

namespace freshet::support {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

LABEL_FILE({quick, tsan});

class Caching : public testing::Test {
 protected:
  sandbox::RedisServer server;
  Options options = patient_options(server.url());
  Cache cache{options};
};

TEST_F(Caching, StoresTheApplicationsOwnBytesAndAbsence) {
  const std::string key = "item:\0{*}\r\n"s;
  for (const Value& value : {Value("tea"), Value(""), Value("\0\xff"s), Value(std::string(3'000'000, 'x')), Value()}) {
    EXPECT_EQ(cache.get(key, returning(value)), value);
    EXPECT_EQ(cache.get(key, must_not_load), value);
    const redis::Reply stored = server.call({"GET", key});
    EXPECT_EQ(stored.type == redis::Reply::Type::null ? Value() : Value(stored.text), value);
    cache.invalidate({key});
  }
  EXPECT_EQ(server.call({"DBSIZE"}).integer, 0);
  EXPECT_THAT(cache.counters(), testing::FieldsAre(5, 5, 0, 5, 0, 0, 0));
}

TEST_F(Caching, TakesUpToATenthOffTheTtl) {
  std::set<std::int64_t> hours;
  for (int number = 0; number < 30; ++number) {
    const std::string key = std::to_string(number);
    cache.get(key, returning("v"), {.ttl = 1000h});
    hours.insert(std::chrono::ceil<std::chrono::hours>(Millis(server.call({"PTTL", key}).integer)).count());
  }
  EXPECT_GT(hours.size(), 5);
  EXPECT_GE(*hours.begin(), 900);
  EXPECT_LE(*hours.rbegin(), 1000);
}

TEST_F(Caching, FiftyReadersOfAColdKeyCauseOneLoad) {
  SlowRead first(cache, "item:1", returning("tea"));
  // A Cache of their own shares nothing but Redis with the first, as if in another process.
  const Cache elsewhere(options);
  std::vector<std::future<Value>> reads;
  for (int reader = 1; reader < 50; ++reader) {
    const Cache& chosen = reader % 2 == 0 ? cache : elsewhere;
    reads.push_back(std::async(std::launch::async, [chosen] { return chosen.get("item:1", must_not_load); }));
  }
  EXPECT_TRUE(eventually([&] { return cache.counters().waits + elsewhere.counters().waits == 49; }));
  EXPECT_EQ(first.finish(), "tea");
  for (std::future<Value>& read : reads) EXPECT_EQ(read.get(), "tea");
}

TEST_F(Caching, AReadAfterAnInvalidationNeverGetsAnOlderLoad) {
  SlowRead slow(cache, "item:1", returning("old"));
  cache.invalidate({"item:1"});
  EXPECT_EQ(cache.get("item:1", returning("new")), "new");
  EXPECT_EQ(slow.finish(), "old");
  EXPECT_EQ(cache.get("item:1", must_not_load), "new");
  EXPECT_EQ(cache.counters().refused_fills, 1);
}

TEST_F(Caching, AWaiterThatRunsOutOfPatienceLoadsWithoutStoring) {
  SlowRead slow(cache, "item:1", returning("first"));
  options.fill_wait = 5ms;
  const Cache hasty(options);
  EXPECT_EQ(hasty.get("item:1", returning("second")), "second");
  EXPECT_EQ(hasty.counters().bypasses, 1);
  EXPECT_EQ(server.call({"EXISTS", "item:1"}).integer, 0);
  slow.finish();
}

TEST_F(Caching, ADeadReadersLeaseIsWaitedForOnlyOnce) {
  server.call({"SET", model::guard_key("item:1"), "the lease of a dead reader"});
  options.fill_wait = 500ms;
  const Cache hasty(options);
  for (int read = 0; read < 3; ++read) EXPECT_EQ(hasty.get("item:1", returning("tea")), "tea");
  EXPECT_LE(hasty.counters().waits, 1);
  EXPECT_EQ(hasty.counters().bypasses, 3);
}

TEST_F(Caching, AFillIsSentThoughAnotherRequestHasJustFailed) {
  SlowRead slow(cache, "item:1", returning("tea"));
  redis::Connection admin(redis::Endpoint::parse(server.url()), kPatience);
  admin.call({"CONFIG", "SET", "maxclients", "1"});
  admin.call({"CLIENT", "KILL", "TYPE", "normal"});
  cache.get("item:2", returning("milk"));
  EXPECT_EQ(cache.counters().errors, 1);
  admin.call({"CONFIG", "SET", "maxclients", "100"});
  slow.finish();
  EXPECT_EQ(server.call({"GET", "item:1"}).text, "tea");
}

TEST_F(Caching, HangsUpOnARedisThatHasBecomeAReplica) {
  const sandbox::RedisServer successor;
  cache.get("item:1", returning("tea"));
  server.call({"REPLICAOF", "127.0.0.1", std::to_string(redis::Endpoint::parse(successor.url()).port)});
  EXPECT_THAT([&] { cache.invalidate({"item:1"}); }, testing::ThrowsMessage<ConnectionError>(HasSubstr("a replica")));
  server.call({"REPLICAOF", "NO", "ONE"});
  EXPECT_NO_THROW(cache.invalidate({"item:1"}));
}

TEST_F(Caching, ALoadThatOutlastsTheFillWindowIsNotStored) {
  options.fill_window = 1ms;
  SlowRead slow(Cache(options), "item:1", returning("late"));
  EXPECT_TRUE(eventually([&] { return server.call({"EXISTS", model::guard_key("item:1")}).integer == 0; }));
  EXPECT_EQ(slow.finish(), "late");
  EXPECT_EQ(server.call({"DBSIZE"}).integer, 0);
}

TEST_F(Caching, ALoaderThatThrowsReleasesItsLease) {
  EXPECT_THROW(cache.get("item:1", [](const Miss&) -> Value { throw std::domain_error("no"); }), std::domain_error);
  EXPECT_EQ(server.call({"DBSIZE"}).integer, 0);
}

TEST_F(Caching, GetManyReadsInOneCommandAndLoadsTheMissesTogether) {
  cache.get("b", returning("cached"));
  const auto load = [](const std::vector<Miss>& misses) {
    EXPECT_THAT(misses, ElementsAre(testing::Field(&Miss::key, "a"), testing::Field(&Miss::key, "c")));
    return std::vector<Value>{"loaded", std::nullopt};
  };
  const Keys keys{"a", "b", "c", "a"};
  EXPECT_THAT(cache.get_many(keys, load), ElementsAre("loaded", "cached", std::nullopt, "loaded"));
  server.call({"CONFIG", "RESETSTAT"});
  EXPECT_THAT(cache.get_many(keys, nullptr), ElementsAre("loaded", "cached", std::nullopt, "loaded"));
  EXPECT_THAT(server.call({"INFO", "commandstats"}).text,
              testing::AllOf(HasSubstr("cmdstat_mget:calls=1,"), testing::Not(HasSubstr("eval"))));
}

TEST_F(Caching, GetManyTakesBatchesUpToItsLimit) {
  Keys keys;
  while (keys.size() < Cache::kMaxBatch) keys.push_back(std::to_string(keys.size()));
  const auto load = [](const std::vector<Miss>& misses) { return std::vector<Value>(misses.size(), "v"); };
  cache.get_many(keys, load);
  EXPECT_EQ(cache.counters().fills, Cache::kMaxBatch);
  keys.emplace_back("one more");
  EXPECT_THAT(refusal_of([&] { cache.get_many(keys, load); }), HasSubstr("at most 10000"));
}

TEST_F(Caching, WriteInvalidatesAfterTheUpdateEvenIfThatThrew) {
  const auto refill = [&] { cache.get("item:1", returning("old")); };
  EXPECT_TRUE(cache.write({"item:1"}, refill));
  EXPECT_EQ(server.call({"DBSIZE"}).integer, 0);
  const auto fail = [&] {
    refill();
    throw std::domain_error("the reply was lost");
  };
  EXPECT_THROW(cache.write({"item:1"}, fail), std::domain_error);
  EXPECT_EQ(server.call({"DBSIZE"}).integer, 0);
}

TEST_F(Caching, AWriteWithNoPositionForReplicasDropsItsKeysAndSaysSo) {
  cache.get("item:1", returning("old"));
  options.position = []() -> Position { throw ConnectionError("no"); };
  EXPECT_FALSE(Cache(options).write({"item:1"}, [] {}));
  EXPECT_EQ(server.call({"DBSIZE"}).integer, 0);
}

TEST_F(Caching, LeavesAKeyOfAnotherTypeAlone) {
  server.call({"HSET", "item:1", "field", "value"});
  EXPECT_EQ(cache.get("item:1", returning("tea")), "tea");
  EXPECT_EQ(server.call({"TYPE", "item:1"}).text, "hash");
}

TEST_F(Caching, GoesOnWithoutRedisAndReturnsToIt) {
  cache.get("item:1", returning("old"));
  server.kill();
  EXPECT_EQ(cache.get("item:1", returning("new")), "new");
  EXPECT_FALSE(cache.write({"item:1"}, [] {}));
  EXPECT_THROW(cache.invalidate({"item:1"}), ConnectionError);
  EXPECT_EQ(cache.counters().errors, 2);

  server.start();
  EXPECT_TRUE(eventually([&] { return cache.get("item:1", returning("new")) == "new" && cache.counters().hits > 0; }));
}

TEST_F(Caching, AHungRedisLeavesTheLoadItsTime) {
  options.timeout = 4s;
  std::string reported;
  options.on_error = [&](const std::exception& error) { reported = error.what(); };
  server.signal(SIGSTOP);
  const auto load = [](const Miss& miss) { return now() < miss.deadline ? "tea" : "too late"; };
  EXPECT_EQ(Cache(options).get("item:1", load), "tea");
  EXPECT_THAT(reported, HasSubstr("Redis at 127.0.0.1"));
}

TEST_F(Caching, StillReadsAndInvalidatesWhenRedisIsFull) {
  cache.get("item:1", returning("old"));
  server.call({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_EQ(cache.get("item:1", must_not_load), "old");
  cache.invalidate({"item:1"});
  EXPECT_EQ(cache.get("item:1", returning("new")), "new");
}

TEST_F(Caching, CapsTheLoadsThatRunAtOnce) {
  server.kill();
  options.max_loads = 2;
  options.timeout = 50ms;
  const Cache capped(options);
  SlowRead first(capped, "item:1", returning("1"));
  SlowRead second(capped, "item:2", returning("2"));
  EXPECT_THROW(capped.get("item:3", must_not_load), Overloaded);
  first.finish();
  // A loader may read other keys, although no permit is left.
  EXPECT_EQ(capped.get("item:3", [&](const Miss&) { return capped.get("item:4", returning("4")); }), "4");
  second.finish();
}

TEST_F(Caching, WithNoWatermarkOnlyEventualAndAValuesOwnAgeGiveHits) {
  const Position token = Position::parse("v1-0123456789abcdef-0000000000000001");
  options.position = [&] { return Position(token); };
  const Cache positioned(options);
  positioned.get("item:1", returning("cached"));
  for (const Freshness& freshness : {Freshness::within(900ms), Freshness::after(token), Freshness::latest()}) {
    EXPECT_EQ(positioned.get("item:1", returning("loaded"), {.freshness = freshness}), "loaded");
  }
  EXPECT_EQ(positioned.get("item:1", must_not_load), "cached");
  EXPECT_EQ(positioned.get("item:1", returning("renewed"), {.freshness = Freshness::within(1h)}), "renewed");
  EXPECT_EQ(positioned.get("item:1", must_not_load, {.freshness = Freshness::within(1h)}), "renewed");
}

TEST_F(Caching, RefusesBadArgumentsByName) {
  const auto refusal = [](const Options& bad) { return refusal_of([&] { Cache{bad}; }); };
  EXPECT_THAT(refusal({.redis_url = "127.0.0.1:6379"}), HasSubstr("redis://"));
  EXPECT_THAT(refusal({.name = "My Shop"}), HasSubstr("lower-case"));
  EXPECT_THAT(refusal({.max_loads = 0}), HasSubstr("max_loads"));
  EXPECT_THAT(refusal({.fill_window = 0ms}), HasSubstr("fill_window"));
  EXPECT_THAT(refusal_of([&] { cache.get("freshet:freshet:watermark", must_not_load); }), HasSubstr("another prefix"));
  EXPECT_THAT(refusal_of([&] { cache.get("k", must_not_load, {.ttl = -1ms}); }), HasSubstr("ttl"));
  EXPECT_THAT(refusal_of([&] { cache.get("k", must_not_load, {Freshness::latest()}); }),
              HasSubstr("Options::position"));
  EXPECT_THAT(refusal_of([&] { cache.get_many({"a", "b"}, [](const auto&) { return std::vector<Value>(1); }); }),
              HasSubstr("1 value for 2 keys"));
  EXPECT_EQ(server.call({"DBSIZE"}).integer, 0);
}

}  // namespace
}  // namespace freshet::support
