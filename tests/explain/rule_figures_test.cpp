#include "explain/explained.h"

namespace freshet::support {
namespace {

using testing::AllOf;
using testing::Not;

class RuleFigures : public BrandTest {};
INSTANTIATE_TEST_SUITE_P(On, RuleFigures, testing::Values(Brand::postgres, Brand::mariadb),
                         testing::PrintToStringParamName());

TEST_P(RuleFigures, ShowLoadsAndTheTableThatDropsMostWithWideOnesMarked) {
  const HttpPort http;
  Site site(GetParam());
  site.sql("create table rate (since int primary key, percent int)");
  site.serve(http.section() + R"([[cache]]
key = "taxed:{id}"
load = "select (select max(percent) from rate) from item where id = :id and name <> ''"
)");
  site.change("insert into rate values (1, 20); update item set name = 'new'");
  site.client().pipeline({{"GET", "taxed:1"}});
  site.client().pipeline({{"GET", "taxed:1"}});
  const nlohmann::json row = page_data(http, "activity")["rules"][0];
  EXPECT_THAT((std::vector<int>{row["hits"], row["misses"], row["loads"], row["errors"]}),
              testing::ElementsAre(1, 1, 1, 0));
  EXPECT_GT(row["load_ms"], 0);
  EXPECT_EQ(row["tables"][0], (nlohmann::json{{"table", "item"}, {"drops", 2}, {"why_wide", nullptr}}));
  EXPECT_EQ(row["tables"][1]["table"], "rate");
  EXPECT_TRUE(row["tables"][1]["why_wide"].is_string());
  EXPECT_EQ(http.metric(R"(freshet_table_drops_total{rule="taxed:{id}",table="rate"})"), 1);
}

TEST(FailingQueries, AreProblemsThatNameTheRuleAndQuoteNoRowUntilTheyWorkAgain) {
  const HttpPort http;
  Site site;
  site.sql("create table tag (item_id int primary key); update item set name = 'secret'");
  site.serve(http.section() + item_rule("number:{id}", "load = 'select name::int from item where id = :id'") +
             rule("tagged:{id}", "{ table = 'tag', via = 'select name::int as id from item where id = :item_id' }"));
  const auto problems = [&http] { return page_data(http, "overview")["problems"].dump(); };
  site.change("insert into tag values (1)");
  EXPECT_THAT(site.servers().problems(), HasSubstr(R"(a lookup of the rule "tagged:{id}" has failed)"));
  EXPECT_TRUE(eventually([&] {
    site.client()({"GET", "number:1"});
    return problems().find("keeps failing") != std::string::npos && problems().find("lookup") != std::string::npos;
  }));
  EXPECT_THAT(problems(), HasSubstr("invalid input syntax for type integer"));
  site.redis({"SET", "number:1", "1"});
  EXPECT_THAT(problems() + page_data(http, "activity").dump() + explained(http, "number:1").json.dump(),
              Not(HasSubstr("secret")));

  site.change("update item set name = '7'; insert into tag values (2)");
  EXPECT_TRUE(eventually([&] { return site.client()({"GET", "number:2"}) == bulk("7") && problems() == "[]"; }));
}

TEST(Status, GivesTheWordsOfAFollowerThatRunsAndCannotLead) {
  Site site;
  site.serve(item_rule("item:{id}", kLoadName));
  site.servers().stop();
  EXPECT_THAT(site.servers().problems(), HasSubstr("Start `freshet run`"));
  site.redis({"ACL", "SETUSER", "default", "-scan"});
  site.start_gateway();
  EXPECT_TRUE(site.servers().reports("One is running, and says"));
  EXPECT_THAT(site.servers().problems(), AllOf(HasSubstr("SCAN"), Not(HasSubstr("Start `freshet run`"))));
}

}  // namespace
}  // namespace freshet::support
