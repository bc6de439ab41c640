#include <fmt/core.h>

#include "net/reserved_port.h"
#include "support/environment.h"
#include "support/servers/redis_cluster.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

/// What `check` prints, which must be `summary` at its end.
std::string checked(BaseDeployment& shop, const std::string& rules, const std::string& summary) {
  shop.configure(rules);
  const os::Finished check = shop.freshet({"check"});
  EXPECT_THAT(check.out, testing::EndsWith(summary + ".\n")) << check.err;
  EXPECT_EQ(check.status, summary.starts_with("0 problems") ? 0 : 1) << check.out;
  return check.out;
}

std::string refusal_to_run(BaseDeployment& shop) {
  const os::Finished run = shop.freshet({"run"});
  EXPECT_NE(run.status, 0);
  return run.err;
}

std::string listening(const std::string& section, const std::string& host, std::uint16_t port) {
  return fmt::format("[{}]\nlisten = '{}:{}'\nallow_unauthenticated = true\n", section, host, port);
}

const std::string kAllWell = "0 problems, 0 warnings";
const std::string kOneProblem = "1 problem, 0 warnings";
const std::string kOneWarning = "0 problems, 1 warning";

class FirstMistakes : public testing::Test {
 protected:
  FirstMistakes() {
    shop.configure(kShopRules);
    shop.succeed({"setup"});
  }

  std::string with_keys(const Keys& keys, const std::string& summary, const std::string& rules = kShopRules) {
    shop.cache().call({"FLUSHDB"});
    shop.put(keys);
    return checked(shop, rules, summary);
  }

  /// A user that has only what docs/redis.md always asks for.
  std::string narrow_url(const std::string& more = "-info") {
    shop.cache().call({"ACL", "SETUSER", "narrow", "on", ">pw", "~freshet:*", "~item:*", "~other:*", "+eval", "+get",
                       "+mget", "+set", "+getrange", "+setrange", "+touch", "+unlink", "+scan", "+time", more});
    return fmt::format("redis://narrow:pw@127.0.0.1:{}", shop.redis.port());
  }

  Shop shop;
};

TEST_F(FirstMistakes, KeysThatAreSpelledOtherwise) {
  EXPECT_THAT(with_keys({"shop:1:item:1", "shop:1:item:2", "session:1"}, kOneProblem),
              AllOf(HasSubstr(R"(2 similar keys, such as "shop:1:item:1", "shop:1:item:2")"),
                    HasSubstr(R"(write: key = "shop:1:item:{id}")")));
  EXPECT_THAT(with_keys({"app_database_app_cache_item:1"}, kOneProblem),
              HasSubstr("\"app_database_app_cache_item:{id}\""));
  EXPECT_THAT(with_keys({"item::1"}, kOneProblem), HasSubstr("\"item::{id}\""));
  with_keys({":2:item:1"}, kOneProblem, rule(":1:item:{id}", "'item'"));
  with_keys({"shop:1:item:1"}, kOneProblem, rule(":1:item:{id}", "'item'"));
  with_keys({"shop:1:item:1", "shop:1:other:1"}, kOneProblem,
            rule("shop:1:item:{id}", "'item'") + rule("other:{id}", "'other'"));
  with_keys({"item:1", ":1:item:1"}, kOneWarning);
  with_keys({"likes:item:1"}, kOneWarning);
  with_keys({"key:9f8e7d6c5b4a39281706f5e4d3c2b1a0:item:1"}, kAllWell);
  with_keys({"item:1"}, kAllWell, rule("shop:{*}", "'item'"));
  with_keys({"blog:1:item:1"}, kOneWarning, rule("shop:1:item:{id}", "'item'"));

  with_keys({}, kAllWell);
  with_keys({"blog:1:post:7", "lock:item:1", "item:1:lock", "item:count", "top_item:1", "lineitem:1", "order:1:item:1",
             "order:2:item:1", "order:3:item:1"},
            kAllWell);

  const ScopedVariable prefix("SHOP_PREFIX", "shop:1");
  EXPECT_THAT(with_keys({"shop:1:item:1"}, kAllWell, rule("${SHOP_PREFIX}:item:{id}", "'item'")),
              HasSubstr("1 match shop:1:item:{id}"));
  shop.sql(R"(alter table item add "SHOP_PREFIX" int)");
  EXPECT_THAT(with_keys({}, kOneProblem, rule("${SHOP_PREFIX}:item:{id}", "'item'")), HasSubstr("and a column"));

  shop.redis_url = narrow_url();
  with_keys({"shop:1:item:1"}, kOneProblem);
}

TEST_F(FirstMistakes, AVariableInLowerCase) {
  const auto advises = HasSubstr("name it in capitals: ${PREFIX}.");
  EXPECT_THAT(with_keys({}, kOneProblem, rule("${prefix}:item:{id}", "'item'")), advises);

  const auto from_sql = [](const std::string& key) {
    return "[[cache]]\nkey = '" + key + "'\nreads = 'select 1 from item where id = :id'\n";
  };
  EXPECT_THAT(with_keys({}, kOneWarning, from_sql("${prefix}:item:{id}")), advises);
  EXPECT_THAT(with_keys({"shop:item:1"}, "1 problem, 1 warning", from_sql("${prefix}:item:{id}")),
              AllOf(HasSubstr("No change would drop those. ${prefix} is"), Not(HasSubstr("write: key"))));
  with_keys({}, kAllWell, from_sql("${ prefix }:item:${id}"));
}

TEST_F(FirstMistakes, KeysInAnotherDatabase) {
  redis::Connection third(redis::Endpoint::parse(shop.redis.url(3)));
  third.call({"SET", "post:1", "cached"});
  with_keys({}, kAllWell);
  third.call({"SET", ":1:item:1", "cached"});
  EXPECT_THAT(with_keys({}, kOneProblem), AllOf(HasSubstr("in /3."), HasSubstr("\":1:item:{id}\"")));
  third.call({"MSET", "item:1", "cached", "other:1", "cached"});
  EXPECT_THAT(with_keys({"session:1"}, kOneWarning), HasSubstr(R"(database 3 has 1 matching key, such as "item:1")"));
  third.call({"MSET", "item:2", "cached", "item:3", "cached"});
  with_keys({"session:1"}, kOneProblem);
  with_keys({"item:1"}, kOneWarning);
  with_keys({"item:1", "other:1"}, kAllWell);

  shop.redis_url = narrow_url();
  with_keys({}, kAllWell);
  narrow_url("+select");
  with_keys({}, kOneProblem);
  third.call({"SET", "freshet:staging:watermark", ""});
  EXPECT_THAT(with_keys({}, kOneWarning), HasSubstr("another installation's"));
}

TEST_F(FirstMistakes, FreshetOnThePortOfRedis) {
  const std::uint16_t port = shop.redis.port();
  for (const char* host : {"127.0.0.1", "0.0.0.0", "127.1", "[::]", "[::ffff:127.0.0.1]"}) {
    shop.configure(listening("gateway", host, port) + kShopRules);
    EXPECT_THAT(refusal_to_run(shop), HasSubstr("They cannot have the same port")) << host;
  }
  shop.redis_url = fmt::format("redis://localhost:{}", port);
  EXPECT_THAT(checked(shop, listening("gateway", "127.0.0.1", port) + kShopRules, kOneProblem), HasSubstr("same port"));
  checked(shop, fmt::format("[http]\nlisten = '127.0.0.1:{}'\n", port) + kShopRules, kOneProblem);
  checked(shop, listening("gateway", "127.0.0.2", port) + kShopRules, kAllWell);
  const net::ReservedPort free;
  const std::string gateway = listening("gateway", "127.0.0.1", free.number());
  checked(shop, gateway + fmt::format("ports = [{{ port = {}, freshness = 'latest' }}]\n", port) + kShopRules,
          kOneProblem);
  checked(shop, gateway + fmt::format("[http]\nlisten = '127.0.0.1:{}'\n", free.number()) + kShopRules, kOneProblem);

  const sandbox::RedisServer wide;
  wide.call({"CONFIG", "SET", "bind", "127.0.0.1 127.0.0.2"});
  shop.redis_url = wide.url();
  checked(shop, listening("gateway", "127.0.0.2", wide.port()) + kShopRules, kOneProblem);
}

TEST_F(FirstMistakes, AGatewayInPlaceOfRedis) {
  const net::ReservedPort port;
  const std::string own = listening("gateway", "127.0.0.1", port.number()) + kShopRules;
  const std::string address = fmt::format("127.0.0.1:{}", port.number());
  const std::string real = std::exchange(shop.redis_url, "redis://" + address);
  EXPECT_THAT(checked(shop, own, kOneProblem), HasSubstr("Put Redis's own address in `url`"));
  EXPECT_THAT(refusal_to_run(shop), HasSubstr("Put Redis's own address in `url`"));

  shop.redis_url = real;
  shop.follow(own);
  narrow_url();
  for (const std::string& url : {"redis://" + address, "redis://" + address + "/2", "redis://narrow:pw@" + address}) {
    shop.redis_url = url;
    EXPECT_THAT(checked(shop, kShopRules, kOneProblem), HasSubstr(address + " is a Freshet gateway"));
    EXPECT_THAT(refusal_to_run(shop), HasSubstr(address + " is a Freshet gateway"));
  }
  shop.redis_url = "redis+cluster://" + address;
  shop.configure(kShopRules);
  EXPECT_THAT(shop.freshet({"check"}).err, HasSubstr("is a Freshet gateway"));
  EXPECT_THAT(shop.freshet({"init", "--source", shop.source_url, "--redis", "redis://" + address}).err,
              HasSubstr("is a Freshet gateway"));
}

TEST_F(FirstMistakes, OnACluster) {
  sandbox::RedisCluster cluster({.shards = 2, .node_timeout = Millis(15'000)});
  shop.redis_url = fmt::format("redis+cluster://127.0.0.1:{}", cluster.primary(0).port());
  checked(shop, kShopRules, kAllWell);
  checked(shop, listening("gateway", "127.0.0.1", cluster.primary(1).port()) + kShopRules, kOneProblem);
  std::set<std::size_t> shards;
  for (const std::string key : {":1:item:1", ":1:item:2", ":1:item:9"})
    cluster.primary(*shards.insert(cluster.owner_of(cluster.slot_of(key))).first).call({"SET", key, "cached"});
  ASSERT_EQ(shards.size(), 2U);
  EXPECT_THAT(checked(shop, kShopRules, kOneProblem), HasSubstr("3 similar keys"));
  EXPECT_THAT(shop.succeed({"init", "--source", shop.source_url, "--redis", shop.redis_url}),
              AllOf(HasSubstr("# 3 keys, left alone. Too few of their values"), HasSubstr("# key = \":1:item:{id}\"")));
}

}  // namespace
}  // namespace freshet::support
