#include "explain/explained.h"

namespace freshet::support {
namespace {

using testing::AllOf;
using testing::Not;

TEST(ExplainCauses, GoesByTheRuleThatFitsBest) {
  Site site;
  site.sql("create table member (name text primary key, age int, posts int); insert into member values ('bob', 3, 4)");
  site.configure(R"([[cache]]
key = "member:{name}"
audit_load = "select age from member where name = :name"
[[cache]]
key = "member:{name}:posts"
audit_load = "select posts from member where name = :name"
)");
  site.redis({"SET", "member:bob:posts", "5"});
  const Explained stale = explained(site, "member:bob:posts");
  EXPECT_EQ(stale.verdict(), "stale");
  EXPECT_EQ(stale.json["rule"], "member:{name}:posts");
  EXPECT_THAT(stale.fact("Other rule"), StartsWith("member:{name} matches it too"));
}

TEST(ExplainCauses, AdvisesNoDelThatWouldDeleteTheRowAndMindsTypesAndDeadLetters) {
  Site site;
  site.serve(
      item_rule("item:{id}", kLoadName + kUpdateName + kBehind + "delete = 'delete from item where id = :id'\n") +
      item_rule("hash:{id}", kLoadName + "format = 'hash'\n"));
  site.redis({"MSET", "item:1", "wrong", "hash:1", R"({"name":"tea"})"});
  EXPECT_THAT(explained(site, "item:1").fact("Cause"),
              AllOf(HasSubstr("would delete its row"), Not(HasSubstr("DEL the"))));
  EXPECT_EQ(explained(site, "hash:1").verdict(), "stale");

  EXPECT_EQ(site.client()({"SET", "item:404", "lost"}), "OK");
  EXPECT_TRUE(
      eventually([&] { return explained(site, "item:404").fact("Write-behind").starts_with("SQL has refused"); }));
}

TEST(ExplainCauses, ThePageShowsNoValueFromAnyErrorThatARowCauses) {
  const HttpPort http;
  Site site;
  site.sql("update item set name = 'secret 12 34'");
  std::string rules = http.section();
  const Keys casts{"to_tsquery('english', name)", "name::int", "replace(name, ' ', '_')::regclass"};
  for (std::size_t index = 0; index < casts.size(); ++index) {
    rules += item_rule(fmt::format("r{}:{{id}}", index),
                       fmt::format("load = \"select {}::text from item where id = :id\"\n", casts[index]));
  }
  site.serve(rules);
  for (std::size_t index = 0; index < casts.size(); ++index) {
    site.client()({"GET", fmt::format("r{}:1", index)});
    const nlohmann::json error = page_data(http, "activity")["rules"][index].at("last_error");
    EXPECT_THAT(error.dump(), AllOf(HasSubstr("..."), Not(HasSubstr("secret"))));
  }
}

}  // namespace
}  // namespace freshet::support
