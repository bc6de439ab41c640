#include <algorithm>

#include "net/reserved_port.h"
#include "os/files.h"
#include "redis/resp/request_parser.h"
#include "support/servers/rewriting_proxy.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

const Keys kEveryCommand{"check", "setup", "teardown", "run", "sync", "status"};

/// Each command must exit with `status`, and say all of `phrases` on one line, which is all that it says unless it is
/// `check` reporting a finding.
void expect_refusal(Deployment& deployment, const Keys& commands, int status, const Keys& phrases) {
  for (const std::string& command : commands) {
    const os::Finished finished = deployment.freshet({command});
    const bool finding = command == "check" && status == 1;
    const std::string& message = finding ? finished.out : finished.err;
    SCOPED_TRACE(testing::Message() << command << ": " << message);
    EXPECT_EQ(finished.status, status);
    for (const std::string& phrase : phrases) EXPECT_THAT(message, HasSubstr(phrase));
    EXPECT_THAT(finished.out + finished.err, Not(HasSubstr("sesame")));
    EXPECT_TRUE(finding ? message.find("\n1 problem,") != std::string::npos : std::ranges::count(message, '\n') == 1);
  }
}

TEST(Refusals, AMissingOrMistypedConfig) {
  Shop shop;
  expect_refusal(shop, kEveryCommand, 2, {"freshet.toml", "freshet init"});
  shop.configure("[[cache]]\nkey = 'item:{id}'\non = ['item']\ndelete_agian = '1s'\n");
  expect_refusal(shop, kEveryCommand, 2, {"freshet.toml:10:", "delete_again"});
}

TEST(Refusals, BadUsage) {
  Shop shop;
  shop.configure(kShopRules);
  for (const Keys& arguments : std::vector<Keys>{{},
                                                 {"frobnicate"},
                                                 {"run", "--fast"},
                                                 {"purge"},
                                                 {"purge", "item"},
                                                 {"init"},
                                                 {"sync", "--timeout", "soon"},
                                                 {"demo", "--oracle"}}) {
    const os::Finished finished = shop.freshet(arguments);
    EXPECT_EQ(finished.status, 2) << testing::PrintToString(arguments);
    EXPECT_THAT(finished.err, Not(IsEmpty()));
  }
}

TEST(Refusals, RulesThatDoNotFitTheSchema) {
  Shop shop;
  shop.sql(
      "create view items as table item; create unlogged table scratch (id int); create schema far; create table "
      "far.away (id int)");
  const std::vector<std::pair<std::string, Keys>> misfits{
      {rule("item:{id}", "'iten'"), {"freshet.toml:9:", "no table \"iten\"", "Did you mean \"item\"?"}},
      {rule("item:{id}", "'away'"), {"Did you mean \"far.away\"?"}},
      {rule("item:{id}", "'a.b.c\"'"), {"no table"}},
      {rule("item:{skuu}", "'item'"), {"nothing binds {skuu}", "Did you mean \"sku\"?"}},
      {rule("item:{id}", "{ table = 'item', columns = ['price'] }"), {"\"price\"", "It has id, sku, qty."}},
      {rule("item:{n}", "{ table = 'item', via = 'select :idd as n' }"), {"`via` names the column \"idd\""}},
      {rule("item:{n}", "{ table = 'item', via = 'select n from nowhere' }"), {"relation \"nowhere\" does not exist"}},
      {rule("item:{id}", "{ table = 'item', via = 'delete from other returning id' }"), {"does not run"}},
      {rule("item:{id}", "{ table = 'other', via = 'select id as item_id from item' }"),
       {"returns no placeholder", "column \"id\" with AS"}},
      {rule("item:{id}", "'items'"), {"public.items is a view"}},
      {rule("item:{id}", "'scratch'"), {"public.scratch is unlogged"}},
  };
  for (const auto& [rules, phrases] : misfits) {
    shop.configure(rules);
    expect_refusal(shop, {"setup", "run"}, 2, phrases);
    expect_refusal(shop, {"check"}, 1, phrases);
  }
  EXPECT_EQ(shop.value("select count(*) from pg_publication"), "0");
}

TEST(Refusals, TheWrongWalLevel) {
  Shop shop({.postgres = {.settings = {"wal_level=replica"}}});
  shop.configure(kShopRules);
  expect_refusal(shop, {"check", "setup", "run"}, 1, {"wal_level is replica", "ALTER SYSTEM SET wal_level = logical;"});
}

TEST(Refusals, ARoleThatMayNotReplicateOrADatabaseThatIsNotSetUp) {
  Shop shop({.superuser = false});
  shop.configure(kShopRules);
  expect_refusal(shop, {"check", "run"}, 1, {"Run `freshet setup`"});
  shop.admin("alter role app noreplication");
  expect_refusal(shop, {"check", "setup", "run"}, 1, {"ALTER ROLE app REPLICATION;"});
}

TEST(Refusals, AWrongPassword) {
  Shop shop({.postgres = {.passwords = true}, .redis = {{"--requirepass", "open-sesame"}}});
  const std::string right = shop.source_url;
  shop.source_url = shop.postgres.url("shop", "app:shut-sesame");
  shop.redis_url = "redis://:open-sesame@127.0.0.1:" + std::to_string(shop.redis.port());
  shop.configure(kShopRules);
  expect_refusal(shop, kEveryCommand, 2, {"password authentication failed for user \"app\""});

  shop.source_url = right;
  shop.redis_url = "redis://:shut-sesame@127.0.0.1:" + std::to_string(shop.redis.port());
  shop.configure(kShopRules);
  expect_refusal(shop, {"check", "run", "sync", "status"}, 2, {"Redis", "password"});
}

TEST(Refusals, AServerThatIsUnreachableOrAUrlThatIsMalformed) {
  Shop shop;
  const net::ReservedPort closed;
  const std::string address = "127.0.0.1:" + std::to_string(closed.number());
  shop.redis_url = "redis://" + address;
  shop.configure(kShopRules);
  expect_refusal(shop, {"check", "run", "sync", "status"}, 2, {"Redis", address});

  shop.source_url = "postgres://app:open-sesame@" + address + "/shop";
  shop.configure(kShopRules);
  expect_refusal(shop, kEveryCommand, 2, {"cannot connect to PostgreSQL", "Connection refused"});

  shop.source_url += "?colour=red";
  shop.configure(kShopRules);
  expect_refusal(shop, kEveryCommand, 2, {"URL"});
}

TEST(Refusals, AStandbyInPlaceOfThePrimary) {
  Shop shop;
  const auto standby = shop.postgres.make_standby();
  shop.source_url = standby->url();
  shop.configure(kShopRules);
  expect_refusal(shop, {"check", "run", "sync"}, 2, {"standby"});
}

TEST(Refusals, TwoDatabasesUnderOneNameInOneRedis) {
  Shop first;
  first.follow(kShopRules);
  ASSERT_TRUE(eventually([&] { return first.watermark().as_of != Micros(0); }));
  // Sandboxes are copies of one cluster, so only the database's number tells them apart.
  Shop second({.database_options = "oid = 20000"});
  second.redis_url = first.redis_url;
  second.configure(rule("second:{id}", "'item'"));
  second.succeed({"setup"});
  expect_refusal(second, {"check"}, 1, {"its own `name`"});
  second.start();
  EXPECT_TRUE(second.follower().logs("its own `name`"));
  EXPECT_EQ(first.watermark().term, 1);
}

TEST(Refusals, ARedisUserWhoMayNotDeleteTheKeys) {
  Shop shop;
  shop.cache().call(
      {"ACL", "SETUSER", "limited", "on", ">open-sesame", "~freshet:*", "~item:*", "+@all", "-@dangerous"});
  shop.redis_url = "redis://limited:open-sesame@127.0.0.1:" + std::to_string(shop.redis.port());
  shop.configure(kShopRules);
  shop.succeed({"setup"});
  expect_refusal(shop, {"check", "run"}, 1, {"would refuse this user UNLINK other:1", "ACL SETUSER"});
  shop.cache().call({"ACL", "SETUSER", "limited", "~other:*"});
  shop.start();
  shop.expect_exact_following();
}

/// Redis then answers as ElastiCache Serverless does.
RewritingProxy::Rewrite without_keyless_scripts() {
  return [parser = redis::RequestParser(std::size_t{1} << 20U)](std::string_view bytes) mutable {
    redis::Pipeline passed;
    while (std::optional<redis::Request> request = parser.parse(bytes)) {
      if (request->front() == "EVAL" && request->at(2) == "0")
        request->at(1) = "return redis.error_reply('ERR Lua scripts without any input keys are not supported.')";
      passed.add_all(*request);
    }
    return std::string(passed.bytes());
  };
}

TEST(Refusals, AServerThatLacksWhatTheScriptsNeed) {
  Shop shop;
  shop.configure(kShopRules);
  shop.succeed({"setup"});
  const std::vector<std::pair<RewritingProxy::Rewrite, std::string>> servers{
      {without_keyless_scripts(), "refuses a script that names no key"},
      {RewritingProxy::replacing("#!lua", "#?lua"), "does not know Redis 7's `#!lua` line"},
      {RewritingProxy::replacing("acl_check_cmd", "no_such_thing"), "lack Redis 7's redis.acl_check_cmd"},
      {RewritingProxy::replacing("EVAL", "EVIL"), "Allow this user EVAL."}};
  const net::ReservedPort gateway;
  for (const auto& [rewrite, cause] : servers) {
    const RewritingProxy proxy(shop.redis.port(), rewrite);
    shop.redis_url = "redis://127.0.0.1:" + std::to_string(proxy.port());
    shop.configure("[gateway]\nlisten = '127.0.0.1:" + std::to_string(gateway.number()) + "'\n" + kShopRules);
    expect_refusal(shop, {"check", "run"}, 1, {cause});
  }
}

}  // namespace
}  // namespace freshet::support
