#include "explain/explained.h"
#include "memo/entry.h"
#include "memo/function_note.h"
#include "memo/memo_site.h"
#include "support/labels.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::string kDigest(22, 'd');

LABEL_TEST({quick});
TEST(FunctionOf, LeavesOutTheClientsDigestsOrAllButTheFirstWord) {
  EXPECT_EQ(memo::function_of("memo:filmPage:" + kDigest + ":" + kDigest), "memo:filmPage");
  EXPECT_EQ(memo::function_of("film:7:" + kDigest), "film");
  EXPECT_EQ(memo::function_of(kDigest + ":" + kDigest), kDigest);
  EXPECT_EQ(memo::function_of("film"), "film");
  EXPECT_EQ(memo::function_of(""), "");
}

class ExplainFunction : public BrandTest {};
INSTANTIATE_TEST_SUITE_P(On, ExplainFunction, testing::Values(Brand::postgres, Brand::mariadb),
                         testing::PrintToStringParamName());

TEST_P(ExplainFunction, FollowsAValueFromItsNameToItsTablesAndChanges) {
  const HttpPort http;
  MemoSite site(GetParam(), http.section() + kMemo);
  const auto name = [](int id) { return fmt::format("shop.price:{0}:{0}{1}", kDigest, id); };
  const auto call = [&](int id) {
    const std::string query = fmt::format("select price from product where id = {}", id);
    const Keys words{name(id), "SESSION", R"({"zone": "Asia/Tokyo"})"};
    return site.memo->call(words, {{query}}, [&](std::size_t) { return "secret"; }).is_hit;
  };
  call(1);
  site.servers().sync();
  EXPECT_THAT((std::vector{call(1), call(1), call(2)}), ElementsAre(false, true, false));
  site.change("update product set price = 9 where id = 2");

  const Explained right = explained(site, name(1));
  EXPECT_EQ(right.verdict(), "right");
  EXPECT_EQ(right.json["function"], "shop.price");
  EXPECT_THAT(right.fact("Query shape"), HasSubstr("from product where"));
  EXPECT_EQ(right.json["tables"][0]["table"], "product");
  EXPECT_THAT(right.json["tables"][0]["columns"].get<Keys>(), ElementsAre("id", "price"));
  EXPECT_THAT(right.changes(), IsEmpty());

  const Explained dropped = explained(http, name(2));
  EXPECT_EQ(dropped.verdict(), "absent");
  EXPECT_THAT(dropped.changes(), ElementsAre(StartsWith("update product: select price")));
  EXPECT_THAT(dropped.json.dump(), testing::Not(HasSubstr("secret")));
  EXPECT_EQ(explained(site, name(3)).verdict(), "absent");
  EXPECT_EQ(explained(site, memo::entry_key("freshet", R"({"zone":"Asia/Tokyo"})", name(1))).json["function"],
            "shop.price");
  const Explained function = explained(site, "shop.price");
  EXPECT_EQ(std::pair(function.status, function.verdict()), std::pair(0, std::string("function")));
  EXPECT_THAT(function.changes(), testing::SizeIs(1));
  EXPECT_EQ(explained(site, "shop.other").verdict(), "no_rule");

  const nlohmann::json row = page_data(http, "activity")["functions"][0];
  EXPECT_EQ(row["name"], "shop.price");
  EXPECT_THAT((std::vector<int>{row["hits"], row["misses"], row["loads"], row["refused"], row["errors"]}),
              ElementsAre(1, 3, 3, 1, 0));
  EXPECT_EQ(row["tables"][0]["table"], "product");
  EXPECT_EQ(row["tables"][0]["drops"], 1);
  EXPECT_EQ(http.metric(R"(freshet_function_calls_total{function="shop.price",result="hit"})"), 1);

  site.servers().succeed({"purge", "memo"});
  const Explained purged = explained(site, name(1));
  EXPECT_EQ(purged.verdict(), "absent");
  EXPECT_THAT(purged.purges(), ElementsAre("asked: done"));
}

TEST(ExplainFunctions, SayWhyACallIsNotCachedAndDoNotVouchWithoutALeader) {
  MemoSite site;
  site.verdict({"select now()"});
  EXPECT_THAT(explained(site, "probe").fact("A call was not cached"), HasSubstr("now"));
  const std::string query = "select name from brand where id = 1";
  site.cache(query);
  site.cache("select count(*) from brand where id < 9");
  EXPECT_TRUE(explained(site, query).json["tables"][0]["why_wide"].is_null());
  EXPECT_TRUE(explained(site, "select count(*) from brand where id < 9").json["tables"][0]["why_wide"].is_string());
  site.servers().stop();
  const Explained orphan = explained(site, query);
  EXPECT_EQ(std::pair(orphan.status, orphan.verdict()), std::pair(2, std::string("unknown")));
  EXPECT_THAT(orphan.fact("Vouched for"), HasSubstr("no follower is running"));
}

}  // namespace
}  // namespace freshet::support
