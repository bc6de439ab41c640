#include <fmt/core.h>

#include "support/library.h"
#include "support/servers/redis_sentinel.h"
#include "support/site.h"

namespace freshet::support {
namespace {

TEST(OnSentinel, AllLeaveADeposedPrimaryThatGoesOnAnswering) {
  sandbox::RedisSentinel servers;
  Site site;
  const net::ReservedPort nobody;
  site.servers().redis_url =
      fmt::format("redis+sentinel://127.0.0.1:{},127.0.0.1:{}/mymaster/2", nobody.number(), servers.sentinel().port());
  site.serve(item_rule("item:{id}", kLoadName));
  const Cache cache(patient_options(site.servers().redis_url));
  RawClient client = site.client();
  EXPECT_EQ(client({"SELECT", "2"}), "OK");
  EXPECT_EQ(client({"GET", "item:1"}), bulk("tea"));
  EXPECT_EQ(cache.get("item:1", must_not_load), "tea");

  // It can be neither made a replica nor rid of its clients, as if the sentinels could not reach it.
  servers.replica().catch_up_with(servers.primary());
  servers.primary().call({"ACL", "SETUSER", "default", "-slaveof", "-replicaof", "-client|kill"});
  servers.fail_over();
  redis::Connection promoted(redis::Endpoint::parse(servers.primary().url(2)), kPatience);
  promoted.call({"MSET", "item:1", "promoted", "item:2", "promoted"});
  EXPECT_TRUE(eventually([&] { return cache.get("item:1", returning("loaded")) == "promoted"; }));
  // At the default level, a slow failover would leave the watermark too old, and the read would replace the value.
  EXPECT_TRUE(eventually([&] { return client({"FRESHET.GET", "item:1", "EVENTUAL"}) == bulk("promoted"); }));

  site.change("update item set name = 'new' where id = 1");
  EXPECT_EQ(spell_reply(promoted.call({"MGET", "item:1", "item:2"})), R"([nil, "promoted"])");

  const auto problem_with = [&](const std::string& url) {
    site.servers().redis_url = url;
    site.configure(item_rule("item:{id}"));
    return site.servers().freshet({"check"}).err;
  };
  const std::string sentinel = fmt::format("redis+sentinel://127.0.0.1:{}", servers.sentinel().port());
  EXPECT_THAT(problem_with(sentinel + "/other"), HasSubstr("watches no primary called"));
  EXPECT_THAT(problem_with(fmt::format("redis+cluster://127.0.0.1:{}", servers.primary().port())),
              HasSubstr("does not answer as a cluster"));
  servers.sentinel().call({"ACL", "SETUSER", "default", ">a+b&c"});
  EXPECT_THAT(problem_with(sentinel + "/mymaster"), HasSubstr("sentinel_password"));
  EXPECT_EQ(problem_with(sentinel + "/mymaster?sentinel_password=a+b%26c"), "");
}

}  // namespace
}  // namespace freshet::support
