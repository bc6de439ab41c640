#include <fmt/core.h>

#include <atomic>
#include <random>
#include <set>
#include <thread>

#include "model/guard.h"
#include "redis/client/client.h"
#include "report.h"
#include "support/environment.h"
#include "support/labels.h"
#include "support/sanitized.h"
#include "support/servers/redis_cluster.h"

namespace freshet::support {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

const std::string kSelectName = "select name from item where id = :id";

class Audit : public BrandTest {};
INSTANTIATE_TEST_SUITE_P(On, Audit, kEveryBrand, testing::PrintToStringParamName());

LABEL_TEST({quick}, Brand::postgres);
TEST_P(Audit, FindsEachPlantedFaultAndInventsNone) {
  constexpr int kKeys = kSanitized ? 10'000 : 100'000;
  Site site(GetParam());
  add_items(site, kKeys + 2);
  redis::Pipeline fill;
  Keys planted;
  for (int id = 3; id < kKeys + 3; ++id) {
    const std::string key = fmt::format("item:{}", id);
    fill.add({"SET", key, fmt::format("name {}", id), "EX", "3600"});
    if (id % 1009 < 2) planted.push_back("stale " + key);
    if (id % 1013 != 0 && id != 1009) continue;
    fill.add({"PERSIST", key});
    planted.push_back("no_ttl " + key);
  }
  site.servers().cache().run(fill);
  site.sql("update item set name = 'new' where id % 1009 = 0; delete from item where id % 1009 = 1");
  site.servers().put({"item:1:lock", "item:x7", "other:1"});
  site.redis({"ACL", "SETUSER", "reader", "on", ">secret", "~item:*", "~freshet:*", "+@read", "+@connection", "+time"});
  const std::string writer_url = site.servers().redis_url;
  site.servers().redis_url.insert(writer_url.find("//") + 2, "reader:secret@");
  site.servers().configure(item_rule("item:{id}", "audit_" + kLoadName));
  site.servers().redis_url = writer_url;

  const AuditReport report(site.servers(), {"--rate", "0"});
  EXPECT_EQ(report.status, 1);
  EXPECT_THAT(std::multiset(report.findings.begin(), report.findings.end()),
              testing::ContainerEq(std::multiset(planted.begin(), planted.end())));
  EXPECT_EQ(report.json.at("findings").at(0),
            nlohmann::json::parse(R"({"key": "item:1009", "kind": "stale", "ttl_ms": null,
      "rule": "item:{id}", "reason": "differs", "field": null, "cached": "name 1009", "database": "new"})"));
  EXPECT_GT(report.json.at("findings").at(1).at("ttl_ms"), 3'000'000);
  constexpr int kStale = kKeys / 1009 * 2;
  EXPECT_THAT(report.counts(), ElementsAre(kKeys, kKeys - kStale, kStale, 0, kKeys / 1013 + 1));

  const AuditReport sample(site.servers(), {"--sample", "2000", "--grace", "0s"});
  const nlohmann::json& rate = sample.json.at("stale_rate");
  EXPECT_EQ(sample.json.at("scanned"), 2000);
  EXPECT_EQ(sample.json.at("matched"), kKeys);
  EXPECT_EQ(rate.at("estimate"), sample.json.at("stale").get<double>() / 2000);
  EXPECT_TRUE(rate.at("low") <= rate.at("estimate") && rate.at("estimate") < rate.at("high")) << rate;

  EXPECT_EQ(
      AuditReport(site.servers(), one_line_flags(site.servers(), "item:{n}", "select name from item where id = :n",
                                                 {"--repair", "--rate", "0"}))
          .counts(),
      report.counts());
  EXPECT_EQ(site.redis({"DBSIZE"}), std::to_string(kKeys - kStale + 3));
  EXPECT_THAT(std::stoi(site.redis({"TTL", "item:1013"})), testing::AllOf(testing::Gt(200), testing::Le(600)));
  EXPECT_EQ(site.redis({"TTL", "item:1:lock"}), "-1");
}

TEST_P(Audit, ReadsRowsAsApplicationsCacheThem) {
  Site site(GetParam());
  site.sql(
      "create table product (sku varchar(40) primary key, price decimal(8, 2), sold boolean, tags json, note text);"
      R"(insert into product values ('a', 12.50, true, '{"x": [1]}', null), ('b''*', 3, false, '[]', 'n'))");
  const std::string load = "load = 'select price, sold, tags, note from product where sku = :sku'\n";
  site.servers().configure(rule("json:{sku}", "'product'", load + "format = 'json'\naudit_path = 'data'") +
                           rule("hash:{sku}", "'product'", load + "format = 'hash'"));
  site.redis({"SETEX", "json:a", "600", R"({"at": 1, "data": {"sold": true, "tags": {"x":[1]}, "price": 12.5}})"});
  site.redis({"SETEX", "json:b'*", "600", R"({"data": {"sold": false, "tags": [], "price": "4.00", "note": "n"}})"});
  site.redis({"SETEX", "json:\0"s, "600", R"({"data": {}})"});
  site.redis({"HSET", "hash:a", "price", "12.5", "sold", "true", "tags", R"({"x":[1]})"});
  site.redis({"HSET", "hash:b'*", "price", "3", "sold", "1", "tags", "[]", "note", "n"});
  site.redis({"RPUSH", "hash:list", "x"});
  for (const char* key : {"hash:a", "hash:b'*", "hash:list"}) site.redis({"EXPIRE", key, "600"});

  const AuditReport report(site.servers(), {"--grace", "0s"});
  EXPECT_THAT(report.findings, UnorderedElementsAre("stale json:b'*", "stale hash:b'*", "stale json:\0"s));
  EXPECT_THAT(report.counts(), ElementsAre(6, 2, 3, 1, 0));

  // The databases differ over whether this finds no row, or is an error.
  site.redis({"SET", "json:\xff", "{}"});
  EXPECT_THAT(AuditReport(site.servers(), {"--grace", "0s"}).json.dump(),
              HasSubstr(R"("key_hex":"6a736f6e3aff","kind":"no_ttl")"));
}

// Values flip between two states, which makes a write in flight look just like the last one.
TEST_P(Audit, FindsNothingUnderHeavyCorrectTraffic) {
  Site site(GetParam());
  add_items(site, 300);
  site.serve(item_rule("item:{id}", kLoadName));
  std::atomic<int> writes = 0;
  std::vector<std::jthread> traffic;
  traffic.reserve(3);
  for (unsigned seed = 0; seed < 2; ++seed) {
    traffic.emplace_back([&, seed, sql = site.connect()](const std::stop_token& stop) {
      for (std::minstd_rand random(seed + 1); !stop.stop_requested(); ++writes) {
        sql(fmt::format("update item set name = case when name = 'on' then 'off' else 'on' end where id = {}",
                        1 + random() % (1 + random() % 300)));
      }
    });
  }
  traffic.emplace_back([&](const std::stop_token& stop) {
    RawClient client = site.client();
    Keys read{"MGET"};
    for (int id = 1; id <= 300; ++id) read.push_back(fmt::format("item:{}", id));
    while (!stop.stop_requested()) client(read);
  });
  for (int audits = 0, scanned = 0; audits < 3 || writes < 1000 || scanned < 300; ++audits) {
    const AuditReport report(site.servers(), {});
    ASSERT_THAT(report.findings, IsEmpty());
    ASSERT_EQ(report.status, 0);
    scanned += report.json.at("scanned").get<int>();
  }
}

TEST(AuditReports, SayWhatIsWrongAndWhatToDo) {
  Site site;
  site.servers().configure(
      item_rule("item:{id}", kLoadName) + item_rule("page:{id}") + item_rule("none:{id}", kLoadName) +
      item_rule("b64:{id}", kLoadName + "audit_decoder = 'test $FRESHET_KEY != b64:3 && base64 -d'"));
  site.redis({"MSET", "item:1", "mate\x1b[2J\xff", "item:2", "<b>pan</b>\n", "page:1", "x"});
  for (const auto& [key, value] :
       {std::pair("item:3", "gone"), {"b64:1", "dGVh"}, {"b64:2", "dGVh"}, {"b64:3", "dGVh"}})
    site.redis({"SETEX", key, "600", value});
  site.redis({"SETEX", model::guard_key("b64:4"), "600", "a-lease"});

  const os::Finished audit = site.servers().freshet({"audit", "--grace", "0s"});
  EXPECT_EQ(audit.status, 2);
  EXPECT_THAT(audit.err, StartsWith(R"(freshet: no key of the rule "page:{id}" was compared: it has no `load`)"));
  EXPECT_EQ(site.servers().freshet({"audit", "--grace", "0s", "item:{id}"}).status, 1);
  EXPECT_THAT(audit.out,
              testing::ContainsRegex(
                  "^KEY +PROBLEM +TTL +FIELD +REDIS +DATABASE\nitem:2 +stale for good +none +\"<b>pan</b>.n\" +pot\n"));
  EXPECT_THAT(audit.out, testing::ContainsRegex("\nitem:3 +stale +[0-9]+ min +gone +.no such row.\n"));
  EXPECT_THAT(audit.out, testing::ContainsRegex("\nb64:2 +stale +[0-9]+ min +tea +pot\n"));
  for (const char* line :
       {R"(The rule "none:{id}" matches no key)", R"(such as "page:1": the rule has no `load`)",
        R"(such as "item:1": the value is serialized)", R"(such as "b64:3": the decoder failed with status 1)",
        "1 fresh, 3 stale, 3 that cannot be compared; 3 with no TTL."}) {
    EXPECT_THAT(audit.out, HasSubstr(line));
  }
  EXPECT_EQ(site.servers().freshet({"audit", "none:{id}"}).status, 0);
  const std::string load = "select 1 / (id - 1) from item where id = :id";
  EXPECT_THAT(AuditReport(site.servers(), one_line_flags(site.servers(), "b64:{id}", load, {"--grace", "0s"})).counts(),
              ElementsAre(3, 0, 2, 1, 0));
}

TEST(AuditReports, NeverPassACacheThatTheyDidNotCompare) {
  Site site;
  const auto audit = [&site](Keys flags) {
    flags.insert(flags.begin(), {"audit", "--grace", "0s"});
    const os::Finished finished = site.servers().freshet(flags);
    return fmt::format("{} {}", finished.status, finished.err);
  };
  const auto by_key = [&](const std::string& key) { return audit(one_line_flags(site.servers(), key, kSelectName)); };
  site.redis({"SETEX", model::guard_key("item:9"), "600", "a-lease"});
  EXPECT_EQ(by_key("item:{id}"), "0 ");

  site.redis({"SETEX", "item:1", "600", "\x80\x04\x95wrong."});
  EXPECT_THAT(by_key("item:{id}"), testing::MatchesRegex("2 .*no key of the rule .* the value is serialized.*"));
  EXPECT_THAT(by_key("itme:{id}"), testing::MatchesRegex(R"(2 .*none matches.* such as "item:1".*)"));
  site.servers().configure(item_rule("item:{id}"));
  EXPECT_THAT(audit({}), testing::MatchesRegex("2 .*it has no `load`.*"));

  site.redis({"SETEX", "good:1", "600", "tea"});
  site.servers().configure(item_rule("item:{id}", kLoadName) + item_rule("good:{id}", kLoadName) +
                           item_rule("none:{id}", kLoadName));
  EXPECT_THAT(audit({"--json"}), StartsWith(R"(2 freshet: no key of the rule "item:{id}" was compared)"));
  EXPECT_EQ(audit({"good:{id}", "none:{id}"}), "0 ");
}

TEST(AuditRepair, NeverJudgesAKeyByAGuessAtItsRow) {
  Site site;
  site.sql(
      "create table page (site text, path text, body text);"
      "insert into page values ('wiki', 'Help:Index', 'help'), ('wiki:Help', 'Index', 'odd'), ('wiki', 'Home', "
      "'home')");
  site.redis({"SET", "page:wiki:Help:Index", "help"});
  site.redis({"SETEX", "page:wiki:Home", "600", "home"});
  const auto counts = [&site](const std::string& key) {
    const std::string load = "select body from page where site = :site and path = :path";
    return AuditReport(site.servers(), one_line_flags(site.servers(), key, load, {"--repair", "--grace", "0s"}))
        .counts();
  };
  EXPECT_THAT(counts("page:{site}:{path}"), ElementsAre(2, 1, 0, 1, 0));
  EXPECT_THAT(counts("page:{site}:{path...}"), ElementsAre(2, 2, 0, 0, 1));
}

TEST(AuditRepair, LeavesAloneWhatMayBeAnotherKindOfKey) {
  Site site;
  site.sql("insert into item values (3, 'a:b')");
  site.servers().configure(item_rule("user:{name}", "load = 'select id from item where name = :name'") +
                           item_rule("user:{name}:upper", "load = 'select upper(name) from item where name = :name'"));
  site.redis({"MSET", "user:tea:session", "x", "user:tea:upper", "TEA", "user:a:b", "4", "user:gone", "5"});
  site.redis({"RPUSH", "user:tea:jobs", "x"});
  const AuditReport report(site.servers(), {"--repair", "--grace", "0s"});
  EXPECT_THAT(report.counts(), ElementsAre(5, 1, 2, 2, 3));
  EXPECT_THAT(site.servers().keys(), ElementsAre("user:tea:jobs", "user:tea:session", "user:tea:upper"));
  EXPECT_EQ(site.redis({"TTL", "user:tea:jobs"}) + site.redis({"TTL", "user:tea:session"}), "-1-1");
}

TEST(AuditReports, RefuseWhatCannotBeDone) {
  Site site;
  site.redis({"MSET", "item:1", "tea", "item:99999999999", "x"});

  const auto refusal = [&site](Keys flags) {
    flags.insert(flags.begin(), "audit");
    const os::Finished finished = site.servers().freshet(flags);
    return finished.status == 2 && finished.out.empty() ? finished.err : "accepted";
  };
  const auto one_line = [&](const std::string& load, Keys more = {}) {
    return refusal(one_line_flags(site.servers(), "item:{id}", load, std::move(more)));
  };
  EXPECT_THAT(refusal({"--key", "item:{id}"}), HasSubstr("--key requires"));
  EXPECT_THAT(one_line("select nam from item where id = :id"), HasSubstr(R"(column "nam" does not exist)"));
  EXPECT_THAT(one_line("select name from item where id = :n"), HasSubstr("Put {n} in --key"));
  EXPECT_THAT(one_line("delete from item where id = :id returning name"), HasSubstr("read-only"));
  EXPECT_THAT(one_line("select 1 / (id - 1) from item where id = :id"), HasSubstr("division by zero"));
  EXPECT_THAT(one_line("select name from item where id = {id}"), HasSubstr("Write :id for {id}"));
  EXPECT_THAT(one_line("select :id::text", {"--repair"}), HasSubstr("could delete keys that are not the rule's"));
  EXPECT_THAT(one_line(kSelectName, {"--decoder", "no-such-decoder"}), HasSubstr("cannot be run"));
  EXPECT_THAT(one_line(kSelectName, {"--decoder", "djanog"}), HasSubstr(R"(Did you mean "django"?)"));
  EXPECT_THAT(one_line(kSelectName, {"--decoder", "rails", "--interpreter", "no-such-ruby"}),
              testing::ContainsRegex("cannot be run: .*no-such-ruby: not found. Name an interpreter"));
  EXPECT_THAT(one_line(kSelectName, {"--decoder", "cat", "--interpreter", "sh"}), HasSubstr("Give --decoder django"));
  site.servers().configure(rule("item:{id}", "'itme'"));
  EXPECT_THAT(refusal({}), HasSubstr(R"(Did you mean "item"?)"));
  EXPECT_THAT(refusal({"items"}), HasSubstr("there is no rule"));
  EXPECT_THAT(refusal({"--watch", "--ages", "2s,1s"}), HasSubstr("each longer than the last"));
}

TEST(AuditReports, TakeAKeysPrefixFromTheEnvironment) {
  Site site;
  site.redis({"MSET", "shop:item:1", "old", "blog:item:1", "old"});
  const auto flags = [&site](const std::string& key) {
    return one_line_flags(site.servers(), key, kSelectName, {"--grace", "0s"});
  };
  const auto refusal = [&](const std::string& key) {
    Keys command = flags(key);
    command.insert(command.begin(), "audit");
    return site.servers().freshet(command).err;
  };
  EXPECT_THAT(refusal("${SHOP_PREFIX}:item:{id}"), HasSubstr("--key: the environment variable SHOP_PREFIX is not set"));
  EXPECT_THAT(refusal("${shop_prefix}:item:{id}"), HasSubstr("name it in capitals: ${SHOP_PREFIX}."));

  const ScopedVariable prefix("SHOP_PREFIX", "shop");
  const AuditReport report(site.servers(), flags("${SHOP_PREFIX}:item:{id}"));
  EXPECT_EQ(report.json.at("scanned"), 1);
  EXPECT_THAT(report.findings, testing::Contains("stale shop:item:1"));
  EXPECT_EQ(report.json.at("rules").at(0).at("name"), "shop:item:{id}");
}

TEST(AuditBesideAGateway, ExcusesAPendingWriteAndFindsAWrongAbsence) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName + kUpdateName + kBehind));
  RawClient client = site.client();
  const Site::Sql locker = site.connect();
  locker("begin; select from item where id = 1 for update");
  EXPECT_THAT(client.pipeline({{"SET", "item:1", "mate"}, {"GET", "item:7"}}), ElementsAre("OK", "nil"));
  site.redis({"SETEX", "item:1", "600", "mate"});
  site.redis({"SETEX", model::guard_key("item:2"), "600", std::string(model::kNoRow)});

  const AuditReport report(site.servers(), {"--repair", "--grace", "0s"});
  EXPECT_THAT(report.findings, ElementsAre("stale item:2"));
  EXPECT_THAT(report.counts(), ElementsAre(2, 1, 1, 0, 0));
  EXPECT_EQ(report.json.at("skipped"), 1);
  EXPECT_EQ(client({"GET", "item:2"}), bulk("pot"));
  locker("commit");
}

TEST(AuditOnCluster, CoversEveryShardWhileASlotMoves) {
  sandbox::RedisCluster cluster;
  Site site;
  site.servers().redis_url = cluster.url();
  add_items(site, 302);
  redis::Pipeline fill;
  for (int id = 3; id <= 302; ++id) fill.add({"SETEX", fmt::format("item:{}", id), "600", fmt::format("name {}", id)});
  redis::Client(redis::Endpoint::parse(cluster.url()), kPatience).run(fill);
  site.sql("update item set name = 'new' where id % 10 = 0");
  const int slot = cluster.slot_of("item:10");
  const std::size_t target = (cluster.owner_of(slot) + 1) % 3;
  cluster.open_slot(slot, target);
  cluster.move_key("item:10", target);

  const Keys flags = one_line_flags(site.servers(), "item:{id}", kSelectName, {"--repair", "--grace", "0s"});
  EXPECT_THAT(AuditReport(site.servers(), flags).counts(), ElementsAre(300, 270, 30, 0, 0));
  EXPECT_THAT(AuditReport(site.servers(), flags).counts(), ElementsAre(270, 270, 0, 0, 0));
  site.servers().redis_url = cluster.primary(0).url();
  site.servers().configure(item_rule("none:{id}"));
  EXPECT_THAT(site.servers().freshet({"audit"}).err, HasSubstr("redis+cluster://"));
}

TEST_P(Audit, WatchesChangesAge) {
  Site site(GetParam());
  site.servers().configure(item_rule("item:{id}", kLoadName));
  site.servers().succeed({"setup"});
  site.redis({"SETEX", "item:1", "600", "tea"});
  site.redis({"SETEX", "item:2", "600", "pot"});
  site.sql("update item set name = 'from before the watch' where id = 2");
  Background watch({"audit", "--watch", "--json", "--ages", "50ms,100ms"}, site.servers().directory());
  ASSERT_TRUE(watch.logs("watching the log's changes"));
  site.sql("update item set name = 'mate' where id = 1");
  EXPECT_TRUE(watch.logs(R"("age_ms":100,"reason":"differs","field":null,"cached":"tea","database":"mate")"));
  EXPECT_EQ(watch.stop(), 1);
  EXPECT_THAT(watch.log(),
              testing::EndsWith(R"({"age_ms":100,"consistent":0,"inconsistent":1,"undecided":0,"absent":0}]})"
                                "\n"));
  EXPECT_EQ(site.redis({"GET", "item:1"}), bulk("tea"));
}

TEST(AuditWatch, DoesNotPassValuesThatItCannotRead) {
  Site site;
  site.servers().configure(item_rule("item:{id}", kLoadName));
  site.servers().succeed({"setup"});
  site.redis({"SETEX", "item:1", "600", "\x80\x04\x95wrong."});
  Background watch({"audit", "--watch", "--ages", "50ms"}, site.servers().directory());
  ASSERT_TRUE(watch.logs("watching the log's changes"));
  site.sql("update item set name = 'mate' where id = 1");
  EXPECT_TRUE(watch.logs("(1 undecided)"));
  EXPECT_EQ(watch.stop(), 2);
}

}  // namespace
}  // namespace freshet::support
