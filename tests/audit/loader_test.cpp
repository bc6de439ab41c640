#include "audit/compare/loader.h"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "audit/compare/row_spellings.h"
#include "support/labels.h"
#include "support/shop_tables.h"

namespace freshet::audit {
namespace {

LABEL_FILE({quick});

/// Each row is its key's parameter.
struct EchoingServer : db::LoadServers {
  model::Position barrier() override { return {}; }

  db::Loaded load(const db::LoadQuery& query) override {
    if (std::this_thread::get_id() != first_thread) {
      ++second_connections;
      if (refuses_a_second) throw ConnectionError("too many connections");
    }
    db::Loaded loaded{.columns = {{"id"}}};
    for (const std::vector<std::string>& run : query.runs) loaded.runs.push_back({{run.front()}});
    return loaded;
  }

  std::thread::id first_thread = std::this_thread::get_id();
  std::atomic<int> second_connections = 0;
  bool refuses_a_second = false;
};

TEST(AuditLoader, KeepsTheKeysOrderOnTwoConnectionsAndMakesDoWithOne) {
  const rules::Rules rules{{.key = rules::KeyTemplate("k:{id}"),
                            .on = {{.table = "t"}},
                            .load = db::SqlTemplate("select :id", db::Dialect::postgres)}};
  const rules::Route route(rules[0], {.shapes = {{"[0-9]+"}}});
  const support::Keys keys = support::numbered_keys("k:", 0, 501);
  const std::vector<std::string_view> views(keys.begin(), keys.end());
  for (const bool refuses : {false, true}) {
    EchoingServer server;
    server.refuses_a_second = refuses;
    RowLoader loader(server);
    for (int batch = 0; batch < 2; ++batch) {
      support::Keys loaded;
      for (const auto& rows : loader.load(route, *rules[0].load, views).runs)
        loaded.push_back("k:" + rows.value().at(0).at(0).value());
      EXPECT_EQ(loaded, keys);
    }
    EXPECT_EQ(server.second_connections, refuses ? 1 : 2);
  }
}

TEST(AuditLoader, GoesOnWithoutASpellingQueryThatIsDenied) {
  struct Denying : EchoingServer {
    db::Loaded load(const db::LoadQuery& /*query*/) override { throw Error("permission denied"); }
  } server;
  const rules::Route route({.key = rules::KeyTemplate("k:{name}")},
                           {.shapes = {{".*"}, true}, .spelling_queries = {{db::SqlTemplate("select :name"), {0}}}});
  RowSpellings spellings(server);
  EXPECT_EQ(spellings.queries_for(route), 1);
  EXPECT_THAT(spellings.look_up(route, std::vector<std::string_view>{"k:Tea"}), testing::ElementsAre("k:Tea"));
  EXPECT_EQ(spellings.queries_for(route), 0);
}

}  // namespace
}  // namespace freshet::audit
