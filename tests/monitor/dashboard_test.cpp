#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>

#include "os/files.h"
#include "support/gateway/http_client.h"
#include "support/gateway/memo_client.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using Json = nlohmann::json;

/// Every process reads these from the database or from Redis, so a second process must not add to them.
const std::regex kSharedMetric(
    "freshet_(watermark|pending|purging|problems|rule_degraded|retained|retention|index|uncached|memo_shapes|redis|"
    "write_behind)");

/// As Grafana sends it for `job`, with all rules and functions.
std::string interpolated(std::string query, const std::string& job) {
  const std::map<std::string, std::string> variables{
      {"job", job}, {"rule", ".*"}, {"function", ".*"}, {"__rate_interval", "4m"}, {"__range", "4m"}};
  for (const auto& [name, value] : variables)
    query = std::regex_replace(query, std::regex(fmt::format(R"(\${})", name)), value);
  return query;
}

/// Of a process that has loaded a key, dropped one, and run a cached function.
std::string busy_scrape() {
  const HttpPort http;
  Site site;
  site.configure(http.section() + kMemo + "tables = ['item']\n" + item_rule("item:{id}", kLoadName));
  site.servers().succeed({"setup"});
  site.servers().start({"--watch"});
  site.servers().sync();
  MemoClient client(site.port());
  client({"GET", "item:1"});
  client.store(client.lease({"greeting:1"}), "hello");
  site.change("update item set name = 'new'");
  EXPECT_TRUE(http.reaches("freshet_problems", 0));
  return http.get("/metrics").body;
}

/// The series of `scrape`, all rising, for the job "alone", which has one process, and for "pair", which has two.
Json input_series(const std::string& scrape) {
  Json all = Json::array();
  std::istringstream lines(scrape);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) continue;
    const std::string series = line.substr(0, line.rfind(' '));
    const std::size_t brace = series.find('{');
    const std::string labels = brace == std::string::npos ? "}" : "," + series.substr(brace + 1);
    for (const char* target :
         {R"({job="alone",instance="a")", R"({job="pair",instance="a")", R"({job="pair",instance="b")"})
      all.push_back({{"series", series.substr(0, brace).append(target).append(labels)}, {"values", "1+1x5"}});
  }
  return all;
}

Json expect_true(const std::string& expression) {
  const Json one{{"labels", "{}"}, {"value", 1}};
  return {{"expr", expression}, {"eval_time", "5m"}, {"exp_samples", Json::array({one})}};
}

/// Those of the panels, and the series from which the variables take their values.
Keys queries_of(const Json& dashboard) {
  Keys queries;
  for (const Json& panel : dashboard.at("panels")) {
    for (const Json& target : panel.value("targets", Json::array())) queries.push_back(target.at("expr"));
  }
  const std::regex label_values(R"(label_values\((.*), (\w+)\))");
  for (const Json& variable : dashboard.at("templating").at("list")) {
    if (variable.at("type") != "query") continue;
    queries.push_back(std::regex_replace(variable.at("query").get<std::string>(), label_values, "count by ($2) ($1)"));
  }
  return queries;
}

TEST(Dashboard, FindsDataInARealScrapeAndCountsSharedFiguresOnce) {
  if (!os::find_on_path("promtool")) GTEST_SKIP() << "promtool is not on PATH. scripts/test fetches it.";
  const std::string scrape = busy_scrape();
  const Keys queries = queries_of(Json::parse(os::read_file(FRESHET_SOURCE_DIR "/docs/dashboard.json")));
  ASSERT_FALSE(queries.empty());

  const std::regex metric("freshet_[a-z_]+");
  Json checks = Json::array();
  for (const std::string& query : queries) {
    for (std::sregex_iterator name(query.begin(), query.end(), metric), end; name != end; ++name)
      EXPECT_TRUE(std::regex_search(scrape, std::regex("\n" + name->str() + "[{ ]"))) << name->str();
    const std::string alone = interpolated(query, "alone");
    checks.push_back(expect_true(fmt::format("count({}) > bool 0", alone)));
    if (!std::regex_search(query, kSharedMetric)) continue;
    checks.push_back(expect_true(fmt::format("sum({}) == bool sum({})", alone, interpolated(query, "pair"))));
  }

  const os::TempDirectory folder;
  const Json test{{"interval", "1m"}, {"input_series", input_series(scrape)}, {"promql_expr_test", checks}};
  os::write_file(folder.path() / "test.yml", Json{{"tests", Json::array({test})}}.dump(1));
  const os::Finished finished =
      os::run_program({.arguments = {"promtool", "test", "rules", folder.path() / "test.yml"}}, kPatience);
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
}

}  // namespace
}  // namespace freshet::support
