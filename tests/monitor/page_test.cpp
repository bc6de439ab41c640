#include <nlohmann/json.hpp>

#include "support/gateway/http_client.h"
#include "support/site.h"

namespace freshet::support {
namespace {

TEST(Page, ExplainsKeysSweepsLookupsAndPurgesButShowsNoValue) {
  using testing::ElementsAre;
  const HttpPort http;
  Site site;
  site.sql("create table tag (item_id int primary key)");
  site.servers().follow(http.section() + item_rule("page:{id}:{*}:end") +
                        rule("item:{id}", "'item', { table = 'tag', via = 'select :item_id::int + 1 as id' }"));
  site.change(
      "update item set name = 'secret' where id = 1; delete from item where id = 1; insert into tag values (1)");
  EXPECT_THAT(http.get("/").head, HasSubstr("Content-Security-Policy: default-src 'none';"));
  EXPECT_EQ(http.get("/nothing").status, 404);
  EXPECT_EQ(http_get(http.number(), "/page/overview", "localhost:1").status, 200);
  EXPECT_EQ(http_get(http.number(), "/page/overview", "127.0.0.1.rebound.example").status, 403);
  EXPECT_EQ(http_get(http.number(), "/metrics", "any.example").status, 200);

  const std::string warning = "which other machines can reach, and has no authentication";
  EXPECT_THAT(site.servers().follower().log(), testing::Not(HasSubstr(warning)));
  site.servers().configure("[http]\nlisten = '0.0.0.0:9380'\n" + item_rule("item:{id}"));
  EXPECT_THAT(site.servers().freshet({"check"}).out, HasSubstr(warning));
}

TEST(Page, WorksInChromiumWithKeysThatHoldHtml) {
  const std::string folder = FRESHET_SOURCE_DIR "/tests/monitor/browser/";
  const std::optional<std::filesystem::path> chromium = os::find_on_path("chromium");
  if (!chromium) GTEST_SKIP() << "Chromium is not installed.";
  if (!std::filesystem::exists(folder + "node_modules")) GTEST_SKIP() << "Run `npm ci` in " << folder;
  const std::string html = R"(<img src=x onerror="document.title=1"></code><script>alert(1)</script>&amp;+#%41)";
  const HttpPort http;
  Site site;
  site.serve(http.section() + item_rule("name:{name}", "name = '<i>names</i>'") + item_rule("item:{id}", kLoadName));
  site.change("insert into item values (3, '" + html + "'), (4, E'two\\nlines')");
  site.client()({"MGET", "item:1"});
  site.client()({"MGET", "item:1"});

  const os::TempDirectory home;
  const os::Finished driven = os::run_program(
      {.arguments = {"node", folder + "drive.mjs", *chromium, std::to_string(http.number()), "name:" + html},
       .environment = {{"HOME", home.path()}, {"TMPDIR", home.path()}}},
      4 * kPatience);
  EXPECT_EQ(driven.status, 0) << driven.out << driven.err;
}

}  // namespace
}  // namespace freshet::support
