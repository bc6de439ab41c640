// The library's near cache, and the waking of readers, on real servers.

#include <csignal>

#include "model/guard.h"
#include "reader/near/near_cache.h"
#include "redis/store/commands.h"
#include "redis/store/fill_store.h"
#include "redis/tracking/near_link.h"
#include "support/labels.h"
#include "support/library.h"
#include "support/servers/redis_calls.h"
#include "support/servers/redis_cluster.h"
#include "support/servers/rewriting_proxy.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

using namespace std::chrono_literals;

LABEL_FILE({tsan});

Options with_near(Options options) {
  options.near_memory = std::size_t{1} << 20U;
  return options;
}

/// Reads `key` until that is a near hit, and returns its value.
Value near_hit(const Cache& cache, const std::string& key, const Loader& loader, const ReadOptions& options = {}) {
  Value value;
  EXPECT_TRUE(eventually([&] {
    const std::uint64_t before = cache.near_counters().hits;
    value = cache.get(key, loader, options);
    return cache.near_counters().hits > before;
  })) << key;
  return value;
}

/// As eventually(), but it gives up before a copy would come to the end of its life.
template <class Condition>
bool by_notice(Condition condition) {
  return os::poll_until(condition, reader::NearOptions().life / 2);
}

class NearRedis : public testing::Test {
 protected:
  bool comes_to_load(const std::string& key) {
    return by_notice([&] { return cache.get(key, returning("new")) == "new"; });
  }

  sandbox::RedisServer server;
  Cache cache{with_near(patient_options(server.url()))};
  Cache elsewhere{patient_options(server.url())};
};

LABEL_SUITE({quick});
TEST_F(NearRedis, ValuesAndAbsenceAreServedWithoutRedis) {
  const std::vector<Value> values{"tea", "", std::string("\0\r\n", 3), std::nullopt};
  Keys keys;
  for (const Value& value : values)
    EXPECT_EQ(near_hit(cache, keys.emplace_back(fmt::format("item:{}", keys.size())), returning(value)), value);
  const auto load_none = [](const std::vector<Miss>& misses) { return std::vector{must_not_load(misses.front())}; };
  EXPECT_TRUE(eventually([&] {
    const std::pair before(calls_of(server, "mget"), cache.counters().hits);
    EXPECT_EQ(cache.get_many(keys, load_none), values);
    EXPECT_EQ(cache.get(keys.front(), must_not_load), "tea");
    return std::pair(calls_of(server, "mget"), cache.counters().hits - 5) == before;
  }));
  EXPECT_EQ(elsewhere.near_counters().hits, 0);
  // Redis keeps a name until its key changes. These are the four that hold something, and the watermark's.
  EXPECT_EQ(server.info("tracking_total_keys"), "5");
}

TEST_F(NearRedis, ItsOwnWritesShowAtOnce) {
  for (int version = 0; version < 50; ++version) {
    const Value value = version % 5 == 0 ? Value() : std::to_string(version);
    ASSERT_EQ(cache.get("item:1", returning(value)), value);
    ASSERT_EQ(near_hit(cache, "item:1", returning(value)), value);
    ASSERT_TRUE(cache.write({"item:1"}, [] {}));
  }
}

TEST_F(NearRedis, ItHearsOfWhateverOthersDoToAKey) {
  const std::vector<std::function<void(const std::string&)>> changes{
      [&](const std::string& key) { elsewhere.invalidate({key}); },
      [&](const std::string& key) { server.call({"DEL", key}); },
      [&](const std::string& key) { server.call({"SET", key, "new"}); },
      [&](const std::string& key) { server.call({"PEXPIRE", key, "1"}); },
      [&](const std::string&) { server.call({"FLUSHALL"}); },
      [&](const std::string& key) {
        server.call({"CLIENT", "KILL", "TYPE", "normal"});
        server.call({"DEL", key});
      }};
  for (std::size_t index = 0; index < changes.size(); ++index) {
    const std::string key = fmt::format("item:{}", index);
    near_hit(cache, key, returning("old"));
    changes[index](key);
    EXPECT_TRUE(comes_to_load(key)) << index;
    near_hit(cache, key, returning("new"));
  }
  near_hit(cache, "absent", returning(std::nullopt));
  elsewhere.invalidate({"absent"});
  EXPECT_TRUE(comes_to_load("absent"));
}

TEST_F(NearRedis, ACopyGoesWhenOnlyItsGuardChanges) {
  const auto set_origin = [&](model::Origin::Kind kind) {
    server.call({"SET", model::guard_key("item:1"), model::Origin{kind, Micros(1), "basis"}.guard("token")});
  };
  server.call({"SET", "item:1", "tea"});
  set_origin(model::Origin::Kind::loaded);
  near_hit(cache, "item:1", must_not_load);
  set_origin(model::Origin::Kind::own);
  EXPECT_TRUE(by_notice([&] { return cache.near_counters().keys == 0; }));
}

TEST_F(NearRedis, KeysThatRedisLacksOrDeniesAreNotTracked) {
  server.call({"ACL", "SETUSER", "app", "on", ">secret", "~freshet:*", "~item:*", "+@all"});
  server.call({"MSET", "item:1", "tea", "other:1", "pot"});
  const auto endpoint = redis::Endpoint::parse(fmt::format("redis://app:secret@127.0.0.1:{}", server.port()));
  redis::NearLink link(endpoint, {endpoint.host, endpoint.port}, "freshet", kPatience);
  const std::vector<model::Fetched> fetched =
      link.fetch(std::vector<model::HotKey>{{"item:2"}, {"other:1"}, {"item:1"}}).keys;
  for (std::size_t index = 0; index < 3; ++index)
    EXPECT_EQ(fetched.at(index).seen.value, index == 2 ? Value("tea") : Value());
  EXPECT_EQ(server.info("tracking_total_keys"), "2");
}

TEST_F(NearRedis, ARedisThatWillNotTrackCostsOnlySpeed) {
  server.call({"ACL", "SETUSER", "default", "-client"});
  std::promise<std::string> error;
  Options options = with_near(patient_options(server.url()));
  options.on_error = [&error, once = std::make_shared<std::once_flag>()](const std::exception& failure) {
    std::call_once(*once, [&] { error.set_value(failure.what()); });
  };
  const Cache refused(options);
  SlowRead slow(elsewhere, "item:1", returning("tea"));
  std::future<Value> waiter = std::async(std::launch::async, [&] { return refused.get("item:1", must_not_load); });
  EXPECT_TRUE(eventually([&] { return refused.counters().waits == 1; }));
  slow.finish();
  EXPECT_EQ(waiter.get(), "tea");
  EXPECT_EQ(refused.get("item:1", must_not_load), "tea");
  EXPECT_THAT(error.get_future().get(), testing::HasSubstr("It needs HELLO, CLIENT TRACKING"));
  EXPECT_EQ(refused.near_counters().keys, 0);
}

TEST_F(NearRedis, AConnectionThatAProxyHasMovedIsGivenUp) {
  const auto has_moved = std::make_shared<std::atomic<bool>>();
  const RewritingProxy proxy(server.port(), [has_moved](std::string_view bytes) {
    // The reply is then that of a connection with nothing set.
    return *has_moved ? RewritingProxy::replacing("HELLO\r\n$1\r\n3", "HELLO\r\n$1\r\n2")(bytes) : std::string(bytes);
  });
  const Cache behind(with_near(patient_options(fmt::format("redis://127.0.0.1:{}", proxy.port()))));
  near_hit(behind, "item:1", returning("tea"));
  *has_moved = true;
  EXPECT_TRUE(eventually([&] { return behind.counters().errors > 0; }));
}

TEST_F(NearRedis, TooLittleMemoryIsRefused) {
  EXPECT_THAT([] { Cache({.near_memory = 64}); },
              testing::ThrowsMessage<ConfigError>(testing::HasSubstr("at least 65536")));
}

TEST_F(NearRedis, WaitersShareOneConnectionOnWhichRedisWakesThem) {
  SlowRead slow(cache, "item:1", returning("tea"));
  const std::string lease = server.call({"GET", model::guard_key("item:1")}).text;
  const auto store = redis::open_fill_store(redis::Endpoint::parse(server.url()), "freshet", kPatience);
  std::vector<std::future<Value>> waiters(20);
  for (std::future<Value>& waiter : waiters)
    waiter = std::async(std::launch::async, [&] { return elsewhere.get("item:1", must_not_load); });
  EXPECT_TRUE(eventually([&] { return elsewhere.counters().waits == waiters.size(); }));
  EXPECT_EQ(server.info("tracking_clients"), "1");
  EXPECT_EQ(server.info("tracking_total_keys"), "1");
  slow.finish();
  for (std::future<Value>& waiter : waiters) EXPECT_EQ(waiter.get(), "tea");
  EXPECT_TRUE(store->await({"item:1", lease}, kPatience));
}

TEST(NearCluster, CopiesFollowTheirSlots) {
  sandbox::RedisCluster cluster({.shards = 2});
  const Cache cache(with_near(patient_options(cluster.url())));
  const Cache elsewhere(patient_options(cluster.url()));
  for (const std::string key : {"item:1", "item:2", "item:3"}) {
    near_hit(cache, key, returning("old"));
    const int slot = cluster.slot_of(key);
    cluster.move_slot(slot, 1 - cluster.owner_of(slot));
    for (const Value& value : {Value("new"), Value()}) {
      elsewhere.invalidate({key});
      EXPECT_TRUE(by_notice([&] { return near_hit(cache, key, returning(value)) == value; }));
    }
  }
}

TEST(NearLevels, NoneIsBrokenByACopy) {
  Shop shop;
  shop.follow(kShopRules);
  const sql::Database database = patient_database(shop.source_url);
  Options options = with_near(patient_options(shop.redis_url));
  options.position = database.position_source();
  const Cache cache(options);
  const Loader quantity = database.loader("select qty from item where id = 1");
  int version = 100;
  const auto change = [&] { shop.sql(fmt::format("update item set qty = {} where id = 1", ++version)); };

  for (int round = 0; round < 10; ++round) {
    near_hit(cache, "item:1", quantity, {Freshness::latest()});
    change();
    const Freshness level = round % 2 == 0 ? Freshness::latest() : Freshness::after(database.position());
    ASSERT_EQ(cache.get("item:1", quantity, {level}), std::to_string(version));
  }

  // The key leaves unannounced, so that nothing is announced of its later deletes either.
  near_hit(cache, "item:1", quantity, {Freshness::within(1s)});
  shop.cache().call({"SWAPDB", "0", "1"});
  change();
  shop.sync();
  EXPECT_EQ(near_hit(cache, "item:1", quantity, {Freshness::latest()}), std::to_string(version));

  shop.follower().process().signal(SIGSTOP);
  change();
  const Instant committed = now();
  EXPECT_EQ(cache.get("item:1", quantity, {Freshness::latest()}), std::to_string(version));
  EXPECT_EQ(cache.get("item:1", quantity, {Freshness::within(std::chrono::floor<Micros>(now() - committed))}),
            std::to_string(version));
  EXPECT_EQ(near_hit(cache, "item:1", quantity), std::to_string(version - 1));
  shop.follower().process().signal(SIGCONT);
}

}  // namespace
}  // namespace freshet::support
