#include "support/gateway/http_client.h"
#include "support/labels.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

LABEL_FILE({tsan});

TEST(DriftHealth, AStandbyWithOtherRulesSaysSoUntilItLeads) {
  const HttpPort http;
  Shop shop;
  const std::string kept = rule("item:{id}", "'item'");
  shop.follow(kept + rule("sku:{id}", "'item'", "load = 'select sku from item where id = :id'"));
  shop.configure(http.section() + kept + rule("new:{id}", "'item'"));
  const Background standby({"run"}, shop.directory());
  EXPECT_TRUE(standby.logs(R"(the leader lacks the rule "new:{id}")"));
  EXPECT_TRUE(standby.logs(R"(only the leader has the rule "sku:{id}")"));
  EXPECT_TRUE(http.reaches("freshet_problems", 2));
  EXPECT_THAT(http.get("/page/overview").body, HasSubstr("the leader lacks the rule"));
  // A rolling update must be able to go on to the leader.
  EXPECT_TRUE(eventually([&] { return http.get("/readyz").status == 200; }));

  shop.follower().stop();
  EXPECT_TRUE(http.reaches(R"(freshet_purges_total{reason="rule_removed"})", 1));
  EXPECT_TRUE(http.reaches("freshet_problems", 0));
}

}  // namespace
}  // namespace freshet::support
