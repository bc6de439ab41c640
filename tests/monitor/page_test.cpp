#include "monitor/browser/browsers.h"
#include "support/gateway/memo_client.h"
#include "support/servers/redis_cluster.h"
#include "support/site.h"

namespace freshet::support {
namespace {

const std::string kZone = "GMT+5:30";
const std::string kHtml = R"(<img src=x onerror="document.title=1"></code><script>alert(1)</script>&amp;+#%41)";

TEST(Page, AnswersOnlyLocalNamesUnderAStrictPolicy) {
  const HttpPort http;
  Site site;
  site.servers().follow(http.section() + item_rule("item:{id}"));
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

/// The page of one deployment, in some browsers. Each method is a part of a test.
class Visit {
 public:
  explicit Visit(const Keys& browsers, Brand brand = Brand::postgres) : page(browsers), site(brand) {
    site.sql("create table label (id int primary key, text varchar(200)); insert into label values (1, 'new')");
    site.servers().redis_settings = "sweep_rate = 1000\n";
  }

  void open(const std::string& more_rules = {}) {
    rules_ = item_rule("item:{id}", kLoadName) +
             "[[cache]]\nkey = 'label:{id}'\nload = 'select text from label where id = :id'\n" + more_rules;
    site.serve(http.section() + rules_);
    page("open", http.number());
    page.show("#identity", "leader · gateway");
    page.show("#health", "Healthy");
  }

  /// Returns the second process.
  std::unique_ptr<Background> open_standby(const HttpPort& its_http, const net::ReservedPort& its_gateway) {
    site.configure(its_http.section() + rules_);
    std::unique_ptr<Background> standby = site.start_another(its_gateway);
    site.configure(http.section() + rules_);
    if (!standby->logs("the status page")) throw Error("the standby has no page");
    page("open", its_http.number());
    page.show("#identity", "standby");
    return standby;
  }

  void explain_a_changed_key(const std::string& position) {
    site.change("update item set name = 'secret' where id = 1");
    EXPECT_EQ(site.client()({"GET", "item:1"}), bulk("secret"));
    page.show("#changes", position + "…" + kZone + " item:1 update on ….item ");
    page.explain("item:1", R"(Right "item:1"…Tables behind it…item…Changes that dropped it…item:1 update on)");
    page("lacks", "body", "secret");
    page("announced", R"("item:1": It is right.)", 1);
  }

  /// A scan of `redis` at sweep_rate takes longer than any test waits, until the keys that hold it up are deleted.
  void see_a_purge(sandbox::RedisServer& redis) {
    const auto on_ballast = [&redis](const std::string& arguments) {
      redis.call({"EVAL", "for n = 1, 40000 do redis.call(" + arguments + ") end", "1", "{b}"});
    };
    on_ballast("'SET', KEYS[1] .. n, ''");
    site.sql("truncate table item");
    page.show("#health", "Purging");
    page.show("#purging", "item:{id}…can be stale until it ends");
    page.show("#purges tbody", "truncate…Purging, …%");
    page("has", R"(#purging progress:not([value="0.000"]))", 1);
    page("isReadable");

    on_ballast("'DEL', KEYS[1] .. n");
    page.show("#purges tbody", "truncate…Done at …" + kZone);
    page.show("#health", "Healthy");
    page("has", "#purging progress", 0);
    page("announced", "Purging", 1);
  }

  void see_a_broken_load() {
    site.change("alter table label rename column text to words");
    EXPECT_THAT(site.client()({"GET", "label:1"}), StartsWith("-"));
    page.show("#health", "problem");
    page.show("#problems", R"("label:{id}"…text)");
    page("announced", R"(Problem: …"label:{id}")", 1);
    page.explain("label:1", "Changes may be missing");
    page("lacks", "#answer", "No row has changed it");
  }

  void see_it_stop() {
    page.explain("item:1", "Changes that dropped it");
    site.servers().stop();
    page.show("#health", "No answer");
    page.show("#silence", "Freshet does not answer. It last answered at …" + kZone + ", … s ago");
    page.explain("item:2", R"(No answer "item:2" This key could not be explained. Freshet does not answer.)");
    page("lacks", "#answer", "item:1");
    page.show("#rules", "item:{id}");
    page("isReadable");
    page("announced", "The figures are out of date", 1);
  }

  Browsers page;
  HttpPort http;
  Site site;

 private:
  std::string rules_;
};

class PageInBrowsers : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string obstacle = Browsers::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
  }
};

void explain_keys_without_changes(Visit& visit) {
  Browsers& page = visit.page;
  visit.site.servers().put({"itme:1"});
  page.explain("itme:1", R"(No rule "itme:1"…Nearest rule…item:{id})");
  page("lacks", "#answer", "No row has changed it");
  page.explain(" item:1", R"(No rule " item:1"…space)");

  page.explain("item:2", "Rule item:{id}…No row has changed it since …" + kZone +
                             ". The present leader did not follow it before then…Purges that covered it…no_watermark");

  page.explain("item:" + std::string(9000, '7'), "777… (9,005 characters in all)…Answered");
  page.explain(std::string(70'000, 'k'), "Too long…70,000 characters…Run freshet explain KEY");
  page.show("#health", "Healthy");
}

void keep_text_as_text(Visit& visit) {
  Browsers& page = visit.page;
  visit.site.change("insert into person values ('" + kHtml + "'), (E'two\\nlines')");
  page.show("#changes", "name:" + kHtml);
  page.explain("name:" + kHtml, "Rule <i>names</i>…Changes that dropped it…name:" + kHtml + " insert on public.person");
  page("has", "body :is(img, script, i)", 0);
  page.explain("name:two\\x0alines", "Changes that dropped it…name:two\\x0alines insert on");
}

void show_what_is_worth_caching(Visit& visit) {
  MemoClient client(visit.site.port());
  const auto call = [&client] {
    return client.call({"shop.cheap:1"}, {{"select count(*) from item where id < $1", "9"}},
                       [](std::size_t) { return "2"; });
  };
  call();
  visit.site.servers().sync();
  call();
  EXPECT_TRUE(call().is_hit);
  EXPECT_TRUE(call().is_hit);
  client({"FRESHET.ABANDON", client.lease({"shop.fails:1"})});
  for (int read = 0; read < 4; ++read) client({"GET", "label:1"});
  visit.site.change("update label set text = 'old'; insert into item values (5, 'cup')");

  Browsers& page = visit.page;
  page.show("#rules", "Reads through this process since …" + kZone + ". Drops by the leader since …" + kZone);
  page.show("#rules [data-id='label:{id}']", "75% of 4 reads …s of 1 load 0 0 0 1 …label 1 time");
  page.show("#rules [data-id='search:{word}']", "label wide 1 time wide …label: no equality");
  page.show("#rules", "A change to a wide table drops many keys");
  page.show("#functions [data-id='shop.cheap']", "50% of 4 calls …s of 2 runs 0 …item wide 1 time wide …item: ");
  page.show("#functions [data-id='shop.fails']", "0% of 1 call …of 1 run 1 0 …last error it threw");
  page.show("#tiles", "Overall hit rate …% of 10 reads since …" + kZone);
  page.show("#hit-rate", "Hit rate in each second");
  page.explain("shop.cheap", "Function…Changes that dropped it…insert on public.item");
  page("isReadable");
}

void keep_the_focus_under_traffic(Visit& visit) {
  Browsers& page = visit.page;
  const auto insert_twelve = [&visit](int first) {
    visit.site.change(fmt::format("insert into item select n, null from generate_series({0}, {0} + 11) n", first));
  };
  visit.site.change("insert into item values (98, null); insert into item values (99, null)");
  page.show("#changes a", "item:99");
  page("focus", "#changes a");
  insert_twelve(100);
  page("refreshes");
  page("announced", R"("item:1": It is right.)", 1);
  page("hasFocusOn", "item:99");
  page.show("#paused", "Paused");
  page("press", "Tab");
  page("hasFocusOn", "item:98");
  page("press", "Enter");
  page.show("#answer", R"("item:98"…insert on public.item)");
  page.show("#changes", "item:111 …Only the latest 10 are listed");

  // Both this row and those beside it change.
  page("select", "#rules [data-id='item:{id}'] code");
  insert_twelve(200);
  page.show("#changes a", "item:211");
  page("hasSelected", "item:{id}");
  page("select", "#changes a");
  insert_twelve(300);
  page("refreshes");
  page("hasSelected", "item:211");
}

void never_answer_for_another_key(Visit& visit) {
  Browsers& page = visit.page;
  visit.site.servers().follower().process().signal(SIGSTOP);
  page.explain("item:2", R"(Asking… "item:2")");
  page("lacks", "#answer", "Changes");
  page.explain(std::string(70'000, 'k'), "Too long");
  visit.site.servers().follower().process().signal(SIGCONT);
  page("refreshes");
  page("lacks", "#answer", "item:2");
}

void explain_a_large_update_on_a_standby(Visit& visit) {
  Browsers& page = visit.page;
  visit.site.change("insert into label select n, 'old' from generate_series(2, 15000) n");
  visit.site.change("update label set text = 'newer'");
  const std::string update = "Changes that dropped it…update on public.label";
  page.explain("label:14999", update);

  const HttpPort http;
  const net::ReservedPort gateway;
  const std::unique_ptr<Background> standby = visit.open_standby(http, gateway);
  page.explain("label:14999", update);
  page.show("#changes", "update on public.label");
  page("open", visit.http.number());
}

TEST_F(PageInBrowsers, ExplainsKeysAndShowsEachStateOnPostgres) {
  Visit visit({"chromium", "firefox"});
  visit.site.sql("create table person (name text primary key)");
  visit.site.sql("create table tag (item_id int primary key); create table shelf (item_id int, number int)");
  visit.open(rule("name:{name}", "'person'", "name = '<i>names</i>'") +
             rule("shelf:{n}", "{ table = 'tag', via = 'select number as n from shelf where item_id = :item_id' }") +
             "[[cache]]\nkey = 'search:{word}'\nreads = 'select id from label where text like :word'\n" + kMemo +
             "tables = ['item']\n");
  explain_keys_without_changes(visit);
  visit.explain_a_changed_key("Log position (LSN)");
  keep_text_as_text(visit);
  show_what_is_worth_caching(visit);
  keep_the_focus_under_traffic(visit);
  never_answer_for_another_key(visit);
  explain_a_large_update_on_a_standby(visit);

  visit.site.servers().succeed({"purge", "item:{id}"});
  visit.page.show("#purges tbody", "item:{id} Because …freshet purge…Done");
  visit.page.show("#health", "Healthy");

  visit.page("getsOtherJson");
  visit.page.show("#silence", "cannot read Freshet's answer…Reload it.");
  visit.page.show("#health", "No answer");
  visit.page("open", visit.http.number());
  visit.see_a_purge(visit.site.servers().redis);

  visit.see_a_broken_load();
  visit.site.sql("alter table shelf rename column number to place; insert into tag values (1)");
  visit.page.show("#problems", R"("shelf:{n}"…"number" does not exist)");
  visit.page("refreshes");
  visit.page("announced", R"(Problem: …"label:{id}")", 1);
  visit.see_it_stop();
}

class PageOn : public PageInBrowsers, public testing::WithParamInterface<Brand> {};
INSTANTIATE_TEST_SUITE_P(The, PageOn, testing::Values(Brand::mysql), testing::PrintToStringParamName());

TEST_P(PageOn, ShowsEachStateWithABinlog) {
  if (!is_installed(Engine::mysql)) GTEST_SKIP() << "The server is not installed.";
  Visit visit({"firefox"}, GetParam());
  visit.open();
  visit.page("lacks", "#tiles", "Retained log");
  visit.explain_a_changed_key("Binlog file:offset");
  visit.see_a_purge(visit.site.servers().redis);
  visit.see_a_broken_load();
  visit.see_it_stop();
}

TEST_F(PageInBrowsers, ShowsEachStateOnACluster) {
  sandbox::RedisCluster cluster;
  Visit visit({"chromium"});
  visit.site.servers().redis_url = cluster.url();
  visit.open();
  visit.page("has", "#shards tbody", cluster.shards());
  visit.explain_a_changed_key("Log position (LSN)");
  visit.see_a_purge(cluster.primary(cluster.owner_of(cluster.slot_of("{b}"))));
  visit.see_a_broken_load();
  visit.see_it_stop();
}

TEST_F(PageInBrowsers, ShowsEachStateWithWriteBehind) {
  Visit visit({"chromium"});
  Browsers& page = visit.page;
  visit.open(item_rule("behind:{id}", kLoadName + kUpdateName + kBehind));
  visit.explain_a_changed_key("Log position (LSN)");
  visit.see_a_purge(visit.site.servers().redis);

  visit.site.change("insert into item values (1, 'tea')");
  visit.site.sql("begin; lock table item in exclusive mode");
  EXPECT_EQ(visit.site.client()({"SET", "behind:1", "poison"}), "OK");
  page.show("#tiles", "Write-behind 1 waiting; 0 dead letters");
  page.explain("behind:1", "has yet to reach SQL");
  visit.site.sql("commit");
  page.show("#tiles", "Write-behind 0 waiting; 1 dead letter");
  page.show("#health", "1 problem");
  page.show("#problems", "dead-letters");
  page("lacks", "body", "poison");
  visit.see_it_stop();
}

}  // namespace
}  // namespace freshet::support
