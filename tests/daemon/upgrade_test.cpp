// What the first release stored, as it was read from its servers. Only what names a server or a moment is filled in,
// and never by today's code. Every later release must start on it. Add to this file; never change what it stores.

#include <fmt/core.h>

#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

const std::string kFirstBacklog = "freshet:freshet:{behind:0}:";
const std::string kFirstGeneration = "54302d655872732b88bff780477377fe";

class FirstRelease : public testing::Test {
 protected:
  void SetUp() override {
    site.sql("insert into item values (3, 'later'), (4, 'jug'), (5, 'tin'), (6, 'mug'), (7, 'lid')");
    site.sql(
        "CREATE TABLE freshet_flushed (generation varchar(64) PRIMARY KEY, last_id varchar(41) NOT NULL, refusal text "
        "NOT NULL);"
        "COMMENT ON TABLE freshet_flushed IS 'freshet format 1';"
        "insert into freshet_flushed values ('" +
        kFirstGeneration + "', '1700000000285-0', 'SQL refused it: `write` matched no row')");
    site.configure(item_rule("item:{id}", kLoadName + kUpdateName + kDeleteItem + kBehind) +
                       item_rule("page:{id}", "fill_window = '10m'"),
                   "allow_volatile_backlog = false");
    servers.succeed({"setup"});
    store_watermark();
    store_misses();
    store_backlog();
  }

  /// The first `digits` of the SHA-256 of an SQL expression.
  std::string digest_of(const std::string& expression, int digits = 16) {
    return site.sql(fmt::format("select left(encode(sha256(convert_to({}, 'UTF8')), 'hex'), {})", expression, digits));
  }

  std::string hex_of(const std::string& number) {
    return site.sql(fmt::format("select lpad(to_hex(({})::int8), 16, '0')", number));
  }

  void store(const std::vector<Keys>& commands) {
    for (const Keys& command : commands) ASSERT_THAT(site.redis(command), testing::Not(StartsWith("-")));
  }

  void store_watermark() {
    const std::string database =
        "(select system_identifier from pg_control_system()) || ' ' || (select oid from pg_database where datname = "
        "'shop')";
    era = digest_of(database, 8) +
          digest_of(database + " || ' 00000001' || (select stats_reset from pg_stat_archiver)", 8);
    offset = hex_of("select confirmed_flush_lsn - '0/0' from pg_replication_slots");
    const std::string fingerprint = digest_of(
        "(select concat_ws(' ', md5(concat_ws(' ', 'r', 'p',"
        " (select string_agg(attnum || ':' || xmin, ',' order by attnum) from pg_attribute where attrelid = r.prrelid "
        "and attnum > 0),"
        " (select xmin::text from pg_type where typrelid = r.prrelid))), r.oid, p.oid, p.xmin)"
        " from pg_publication_rel r join pg_publication p on p.oid = r.prpubid)");
    const std::string manifest = fmt::format(
        "v1\n"
        "rule 94bd3fced95ed366 item: (?:0|-?[1-9][0-9]*)\n"
        "rule a537830a93c3d72c page: (?:0|-?[1-9][0-9]*)\n"
        "table item\n"
        "member item {} {}\n",
        hex_of("'item'::regclass::oid"), fingerprint);
    const std::string watermark = fmt::format(
        "v1 {0} {1}\n"
        "at {1} {1} {1} {2}\n"
        "by 0000000000000001 {3} {4}\n",
        era, offset, hex_of("extract(epoch from now()) * 1e6"), digest_of("'" + manifest + "'"),
        servers.redis.info("master_replid"));
    store({{"SET", "freshet:freshet:rules", manifest}, {"SET", "freshet:freshet:watermark", watermark}});
  }

  /// The miss of page:1 is intact. A change has overtaken that of page:2, and the first of the two of page:6.
  void store_misses() {
    const auto store_miss = [this](const std::string& key, const std::string& witness, const Keys& counts) {
      store({{"HSET", key, "format", "1", "witness", witness, "suspects", counts[0], "alike", "0", "until", counts[1],
              "open", counts[2]},
             {"PEXPIRE", key, "600000"}});
    };
    const std::string intact = "miss-174490a72efe946d65a38a657247e2d0";
    const std::string second = "miss-392fcaa94ea6319855c320586d5dd812";
    store_miss("freshet:m{AfL}page:1", intact, {"0", "-2", "1"});
    store_miss("freshet:m{AfO}page:2", "miss-3e3415ee8b619d4aff2238936eceef8b", {"0", "-2", "1"});
    store_miss("freshet:m{4Hy}page:6", second,
               {"1", site.sql("select (extract(epoch from now()) * 1000 + 600000)::int8"), "2"});
    store({{"SET", "freshet:g{AfL}page:1", intact, "PX", "600000"},
           {"SET", "freshet:g{4Hy}page:6", second, "PX", "600000"}});
  }

  /// A write that was flushed has superseded the dead letter of item:3, and nothing here shows it.
  void store_backlog() {
    store({{"HSET", kFirstBacklog + "state", "format", "1", "run", servers.redis.info("run_id"), "generation",
            kFirstGeneration, "bytes", "554"},
           {"XADD", kFirstBacklog + "dead", "1700000000225-0", "id", "1700000000137-0", "k", "item:3", "w", "Spoison",
            "why", R"(SQL refused it: new row for relation "item" violates check constraint "item_name_check")"},
           {"XADD", kFirstBacklog + "dead", "1700000000342-0", "id", "1700000000285-0", "k", "item:9", "w", "Svase",
            "why", "SQL refused it: `write` matched no row"},
           {"XADD", kFirstBacklog + "stream", "1700000001290-0", "g", kFirstGeneration, "k", "item:4", "w", "Sewer"},
           {"XADD", kFirstBacklog + "stream", "1700000001325-0", "g", kFirstGeneration, "k", "item:5", "w", "D"},
           {"HSET", kFirstBacklog + "overlay", "item:4", "1700000001290-0 Sewer", "item:5", "1700000001325-0 D"}});
  }

  Site site;
  BaseDeployment& servers = site.servers();
  std::string era;
  std::string offset;
};

TEST_F(FirstRelease, ItsWatermarkMissesAndTokenStillCount) {
  servers.put({"item:1", "item:7", "page:3", "page:7"});
  site.sql("update item set name = 'cap' where id = 7");
  servers.start();
  servers.sync();
  EXPECT_THAT(servers.keys(), ElementsAre("item:1", "page:3"));

  RawClient client = site.client();
  client.pipeline({{"SET", "page:1", "tea"}, {"SET", "page:2", "old"}, {"SET", "page:6", "old"}});
  EXPECT_EQ(site.redis({"MGET", "page:1", "page:2", "page:6"}), R"(["tea", nil, nil])");

  // Only a hit gives "cached".
  EXPECT_THAT(client.pipeline(
                  {{"FRESHET.FRESHNESS", "after", fmt::format("v1-{}-{}", era, offset)}, {"MGET", "item:1", "item:7"}}),
              ElementsAre("OK", R"(["cached", "cap"])"));
}

TEST_F(FirstRelease, ItsBacklogIsFlushedAndItsDeadLettersOverwriteNothingUnasked) {
  Site::Sql holder = site.connect();
  holder("begin; select from item where id = 4 for update");
  servers.start();
  ASSERT_TRUE(servers.follower().logs("the gateway listens"));
  RawClient client = site.client();
  EXPECT_EQ(client({"MGET", "item:4", "item:5"}), R"(["ewer", nil])");
  EXPECT_THAT(client({"SET", "item:6", "cup"}), HasSubstr("no AOF"));
  holder = nullptr;
  const auto names_once_flushed = [&] {
    EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
    return site.sql("select string_agg(name, ' ' order by id) from item where id in (3, 4, 5, 9)");
  };
  EXPECT_EQ(names_once_flushed(), "later ewer");
  EXPECT_THAT(servers.freshet({"dead-letters"}).out,
              HasSubstr(R"(1700000000342-0  SET "item:9" "vase"  SQL refused it: `write` matched no row)"));

  site.sql("alter table item drop constraint item_name_check; insert into item values (9, 'empty')");
  const os::Finished retry = servers.freshet({"dead-letters", "retry", "--all"});
  EXPECT_EQ(retry.status, 1);
  EXPECT_THAT(retry.out, testing::AllOf(HasSubstr(R"("item:3" may have superseded it)"), HasSubstr("--force")));
  EXPECT_EQ(names_once_flushed(), "later ewer empty");
  servers.succeed({"dead-letters", "retry", "--force", "1700000000342-0"});
  EXPECT_EQ(names_once_flushed(), "later ewer vase");
  EXPECT_EQ(servers.succeed({"dead-letters", "drop", "--all"}), "Dropped 1 dead letter.\n");
  EXPECT_EQ(site.redis({"HGET", kFirstBacklog + "state", "bytes"}), bulk("0"));
}

}  // namespace
}  // namespace freshet::support
