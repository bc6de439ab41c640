#include <fmt/core.h>
#include <freshet/sql.h>

#include "support/site.h"

namespace freshet::support {
namespace {

using testing::AllOf;
using testing::ElementsAre;

class ExactRows : public BrandTest {};
INSTANTIATE_TEST_SUITE_P(On, ExactRows, kEveryBrand, testing::PrintToStringParamName());

TEST_P(ExactRows, AKeyThatSplitsInTwoWaysIsRefusedUntilTheTemplateSaysWhich) {
  Site site(GetParam());
  site.sql(
      "create table page (site varchar(20), path varchar(20), body text, primary key (site, path));"
      "insert into page values ('wiki', 'Help:Index', 'help'), ('wiki', 'Home', 'home'), ('a:b', 'c', 'odd')");
  const std::string sql =
      "load = 'select body from page where site = :site and path = :path'\n"
      "write = 'insert into page values (:site, :path, :value)'\n"
      "delete = 'delete from page where site = :site and path = :path'\n";
  site.serve(rule("page:{site}:{path}", "'page'", sql + "refresh = true") +
             rule("late:{site}:{path}", "'page'", sql + kBehind) +
             rule("mark:{site}:{path...}", "'page'", sql + "refresh = true"));
  RawClient client = site.client();
  for (const std::string key : {"page:wiki:Help:Index", "late:wiki:Help:Index"}) {
    for (const Keys& command : std::vector<Keys>{{"GET", key},
                                                 {"MGET", "other", key},
                                                 {"SET", key, "x"},
                                                 {"DEL", key},
                                                 {"FRESHET.LEASE", key},
                                                 {"FRESHET.FILL", key, "token", "x"}}) {
      EXPECT_THAT(client(command), AllOf(StartsWith("-ERR"), HasSubstr(R"((site = "wiki", path = "Help:Index"))"),
                                         HasSubstr(R"((site = "wiki:Help", path = "Index"))"), HasSubstr("{path...}")))
          << command[0];
    }
  }

  const os::Finished warmed = site.servers().freshet({"warm", "page:{site}:{path}"});
  EXPECT_EQ(warmed.status, 1);
  EXPECT_THAT(warmed.out, AllOf(HasSubstr("Loaded 1 key"), HasSubstr("Left out 2 rows"), HasSubstr("in two ways")));
  EXPECT_THAT(site.servers().freshet({"warm", "mark:{site}:{path...}"}).out,
              AllOf(HasSubstr("Loaded 2 keys"), HasSubstr(R"("mark:a:b:c" names another row)")));
  EXPECT_THAT(client.pipeline({{"GET", "page:wiki:Home"},
                               {"GET", "mark:wiki:Help:Index"},
                               {"GET", "mark:a:b:c"},
                               {"SET", "mark:wiki:Help:New", "new"}}),
              ElementsAre(bulk("home"), bulk("help"), "nil", "OK"));
  EXPECT_EQ(site.sql("select site, path from page where body = 'new'"), "wiki|Help:New");

  // An application that stores keys itself may have this row under that key.
  site.redis({"MSET", "late:a:b:c", "odd", "page:a:b:c", "odd"});
  site.change("update page set body = 'changed' where path in ('c', 'Help:Index')");
  EXPECT_TRUE(eventually([&] { return site.redis({"GET", "mark:wiki:Help:Index"}) == bulk("changed"); }));
  EXPECT_TRUE(site.servers().follower().logs("not refreshed: the rule \"page:{site}:{path}\" can split"));
  EXPECT_EQ(site.redis({"EXISTS", "late:a:b:c", "page:a:b:c", "mark:a:b:c", "page:wiki:Help:Index"}), "0");
}

TEST_P(ExactRows, HsetLosesNoFieldAndTakesBackAHashWithANull) {
  Site site(GetParam());
  site.sql(
      "create table stock (id int primary key, qty int, note text, pin text);"
      "insert into stock values (1, 1, null, 'p'), (2, 1, null, 'p'), (3, 1, 'keep', 'p'), (4, 1, null, 'p'), (5, 0, "
      "'keep', 'p')");
  const std::string load = "format = 'hash'\nload = 'select id, qty, note from stock where id = :id and qty > 0'\n";
  const std::string write = "write = 'update stock set qty = :qty, note = :note where id = :id'\n";
  site.serve(rule("now:{id}", "'stock'", load + write) + rule("late:{id}", "'stock'", load + write + kBehind) +
             rule("pin:{id}", "'stock'", load + "write = 'update stock set qty = :qty, pin = :pin where id = :id'"));
  RawClient client = site.client();
  for (const auto& [prefix, id] : {std::pair<std::string, std::string>("now:", "1"), {"late:", "2"}}) {
    const std::string key = prefix + id;
    EXPECT_THAT(client.pipeline({{"HGETALL", key},
                                 {"HSET", key, "id", id, "qty", "5"},
                                 {"HSET", key, "qty", "6", "note", "n", "colour", "red"},
                                 {"HSET", key, "id", "9", "qty", "6", "note", "n"},
                                 {"HSET", prefix + "3", "qty", "6"},
                                 {"HGETALL", key}}),
                ElementsAre(fmt::format(R"(["id", "{}", "qty", "1"])", id), "2",
                            HasSubstr(R"(does not use the field "colour")"), HasSubstr("differs from the key"),
                            HasSubstr(R"(no field "note")"), fmt::format(R"(["id", "{}", "qty", "5"])", id)));
  }
  EXPECT_THAT(client({"HSET", "pin:1", "qty", "6"}), HasSubstr(R"(no field "pin")"));
  EXPECT_THAT(client({"HSET", "now:5", "qty", "6"}), HasSubstr(R"(no field "note")"));

  // While SQL still has a NULL, the write that is waiting counts.
  EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
  const Site::Sql locker = site.connect();
  locker("begin; select id from stock where id = 4 for update");
  EXPECT_THAT(client.pipeline({{"HSET", "late:4", "qty", "7", "note", "new"}, {"HSET", "late:4", "qty", "8"}}),
              ElementsAre("2", HasSubstr(R"(no field "note")")));
  locker("commit");
  EXPECT_EQ(client({"FRESHET.FLUSH"}), "OK");
  EXPECT_EQ(site.sql("select * from stock order by id"), "1|5|NULL|p\n2|5|NULL|p\n3|1|keep|p\n4|7|new|p\n5|0|keep|p");
}

TEST(Warming, StoresNothingUnderAKeyThatAnEarlierRuleTakes) {
  Site site;
  site.sql("insert into item values (3, 'tea:upper')");
  site.serve(item_rule("user:{name}:upper", "load = 'select upper(name) from item where name = :name'") +
             item_rule("user:{name}", "load = 'select id from item where name = :name'"));
  EXPECT_THAT(site.servers().freshet({"warm", "user:{name}"}).out, HasSubstr(R"("user:tea:upper" goes to the rule)"));
  EXPECT_THAT(site.servers().keys(), ElementsAre("user:pot", "user:tea"));
}

TEST(RowSecurity, FailsWhatWouldTakeAHiddenRowForNone) {
  Site site;
  const std::string rules = item_rule("item:{id}", kLoadName + kUpdateName + kDeleteItem);
  Deployment& servers = site.postgres();
  servers.admin("create view every_item as select * from item; grant select on every_item to app");
  site.serve(rules + item_rule("view:{id}", "load = 'select name from every_item where id = :id'"));
  RawClient client = site.client();
  EXPECT_THAT(client.pipeline({{"GET", "item:1"}, {"SET", "item:1", "mate"}}), ElementsAre(bulk("tea"), "OK"));
  servers.admin(
      "alter role app nosuperuser replication; create policy only_one on item using (id = 1);"
      "alter table item enable row level security, force row level security");
  servers.sync();

  const auto gives_cause = AllOf(HasSubstr(R"(row-level security policy for table "item")"), HasSubstr("BYPASSRLS"));
  EXPECT_THAT(client.pipeline({{"GET", "item:2"}, {"SET", "item:2", "x"}, {"DEL", "item:2"}, {"GET", "view:2"}}),
              ElementsAre(gives_cause, gives_cause, gives_cause, bulk("pot")));
  EXPECT_THAT(servers.freshet({"warm", "item:{id}"}).err, gives_cause);
  EXPECT_THAT(servers.freshet({"check"}).out,
              AllOf(testing::ContainsRegex("problem: [^\n]*`load` does not run[^\n]*BYPASSRLS"),
                    testing::ContainsRegex("problem: [^\n]*`delete` of the rule[^\n]*BYPASSRLS")));

  site.redis({"SETEX", "item:2", "600", "pot"});
  const os::Finished audit = servers.freshet({"audit", "--repair", "--grace", "0s"});
  EXPECT_EQ(audit.status, 2);
  EXPECT_THAT(audit.err, gives_cause);
  EXPECT_EQ(site.redis({"GET", "item:2"}), bulk("pot"));

  const auto load_names = [](const std::string& url) {
    return sql::Database({.url = url}).rows({.deadline = now() + kPatience}, "select name from item");
  };
  EXPECT_THAT([&] { load_names(servers.source_url); }, testing::ThrowsMessage<Error>(gives_cause));
  const char* joint = servers.source_url.find('?') == std::string::npos ? "?" : "&";
  EXPECT_THAT(load_names(servers.source_url + joint + "options=-crow_security%3Don"), ElementsAre(ElementsAre("mate")));

  // The follower is needed all the same.
  servers.stop();
  servers.start();
  servers.sync();
  client = site.client();
  EXPECT_THAT(client({"DEL", "item:2"}), gives_cause);

  servers.admin("alter role app bypassrls");
  EXPECT_THAT(client.pipeline({{"SET", "item:2", "pan"}, {"GET", "item:2"}}), ElementsAre("OK", bulk("pan")));
}

}  // namespace
}  // namespace freshet::support
