#include "lab_run.h"
#include "os/files.h"
#include "support/deployment.h"
#include "support/labels.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// These assert only what holds in every interleaving.

void expect_whole_load_row(const nlohmann::json& row) {
  for (const char* count :
       {"checks", "mismatches", "stale_reads", "stale_at_end", "reads", "writes", "database_queries"}) {
    EXPECT_TRUE(row.at(count).is_number_integer()) << count;
  }
  for (const auto& [field, least] : row.at("min").items()) {
    EXPECT_LE(least, row.at(field)) << field;
    EXPECT_LE(row.at(field), row.at("max").at(field)) << field;
  }
  for (const char* figure : {"read_p50_ms", "read_p99_ms", "write_p50_ms", "write_p99_ms", "elapsed_ms"}) {
    EXPECT_GT(row.at(figure), 0) << figure;
  }
  EXPECT_LE(row.at("p99_staleness_ms"), row.at("longest_staleness_ms"));
}

TEST(LabLoad, RunsEveryStrategyOnOneRow) {
  const nlohmann::json report =
      lab_json(on_servers_of(Deployment(), {"--workload", "writers-only,with-readers", "--runs", "2", "--threads", "2",
                                            "--writes", "4", "--readers", "1", "--delete-delay", "10ms"}));
  EXPECT_EQ(report.at("races"), nlohmann::json::array());
  ASSERT_EQ(report.at("load").size(), 2 * kKnownOutcomes.size());
  for (const nlohmann::json& row : report.at("load")) {
    SCOPED_TRACE(row.dump());
    expect_whole_load_row(row);
    EXPECT_EQ(row.at("checks"), 8);
    EXPECT_EQ(row.at("writes"), 8);
    EXPECT_EQ(row.at("runs"), 2);
    const auto strategy = row.at("strategy").get<std::string>();
    if (strategy == "ttl-only") {
      // Each thread's checks after its own first write.
      EXPECT_GE(row.at("min").at("mismatches"), 6);
      EXPECT_GE(row.at("min").at("stale_reads"), 6);
      EXPECT_EQ(row.at("runs_ending_stale"), 2);
      EXPECT_EQ(row.at("hit_rate"), 1);
      EXPECT_EQ(row.at("database_queries"), 8);
    } else if (strategy == "double-delete") {
      EXPECT_GE(row.at("write_p50_ms"), 10);
    } else if (strategy == "freshet") {
      EXPECT_EQ(row.at("runs_ending_stale"), 0);
    } else if (strategy == "lease" || strategy == "freshet-latest" || strategy.starts_with("write-")) {
      EXPECT_EQ(row.at("runs_ending_stale"), 0);
      EXPECT_EQ(row.at("max").at("stale_reads"), 0);
    }
  }
}

TEST(LabLoad, EvictsSweepsAndAdvisesOnManyKeys) {
  const os::TempDirectory directory;
  const nlohmann::json report = lab_json({"--strategy",      "ttl-only,freshet-latest",
                                          "--race",          "slow-reader",
                                          "--workload",      "realistic,realistic-lru,realistic-lfu,ttl-sweep",
                                          "--runs",          "1",
                                          "--keys",          "1000",
                                          "--duration",      "50ms",
                                          "--write-share",   "0.2",
                                          "--sweep-ttl",     "20ms,5ms",
                                          "--max-staleness", "0s",
                                          "--html",          directory.path() / "lab.html"});
  EXPECT_THAT(
      field_of_each(report.at("load"), "workload"),
      ElementsAre("realistic", "realistic", "realistic-lru", "realistic-lru", "realistic-lfu", "realistic-lfu"));
  for (const nlohmann::json& row : report.at("load")) {
    SCOPED_TRACE(row.dump());
    expect_whole_load_row(row);
    // It deletes nothing, so only eviction makes it miss.
    if (row.at("strategy") == "ttl-only") {
      EXPECT_EQ(row.at("hit_rate") == 1, row.at("workload") == "realistic");
    } else {
      EXPECT_EQ(row.at("stale_reads"), 0);
      EXPECT_EQ(row.at("stale_at_end"), 0);
    }
  }
  EXPECT_THAT(field_of_each(report.at("ttl_sweep"), "strategy"),
              ElementsAre("ttl-only", "ttl-only", "freshet-latest", "freshet-latest"));
  EXPECT_EQ(report.at("ttl_sweep").at(0).at("ttl_ms"), 5);
  EXPECT_LT(report.at("ttl_sweep").at(0).at("hit_rate"), 1);
  EXPECT_EQ(report.at("max_staleness").at("strategy"), "freshet-latest");
  EXPECT_EQ(report.at("max_staleness").at("broken_by"), nlohmann::json::array());

  const std::string page = os::read_file(directory.path() / "lab.html");
  for (const char* part : {"id=\"slow-reader--ttl-only\"", "class=\"sequence\"", "class=\"bars\"", "class=\"plot\"",
                           "is freshet-latest"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
}

TEST(LabLoad, HasAFindingIfNoStrategyMeetsTheBound) {
  const os::Finished finished =
      run_lab(on_servers_of(Deployment(), {"--strategy", "ttl-only", "--race", "writer-dies", "--workload",
                                           "writers-only", "--writes", "2", "--max-staleness", "5m"}));
  EXPECT_EQ(finished.status, 1) << finished.err;
  EXPECT_THAT(finished.out, testing::ContainsRegex("dies\n  ttl-only +TTL\n"));
  EXPECT_THAT(finished.out, HasSubstr("8 threads of 2 writes"));
  EXPECT_THAT(finished.out, testing::EndsWith("No strategy that was run stayed within 5 min under load.\n"));
  EXPECT_THAT(finished.err, HasSubstr("writers-only: ttl-only"));
}

LABEL_SUITE({quick});
TEST(LabFlags, AreRefusedWithTheirFixBeforeAnythingStarts) {
  const std::vector<std::pair<Keys, std::string>> cases{
      {{"--strategy", "delete-aftr"}, "Did you mean \"delete-after\"?"},
      {{"--workload", "x"}, "Choose from: writers-only, with-readers"},
      {{"--explain", "lease", "slow-reader"}, "there is no race \"lease\""},
      {{"--explain", "slow-reader"}, "--explain"},
      {{"--explain", "slow-reader", "lease", "--json"}, "excludes"},
      {{"--races-only", "--load-only"}, "excludes"},
      {{"--source", "postgres://127.0.0.1/shop"}, "requires --redis"},
      {{"--source", "", "--redis", ""}, "does not begin with postgres://"},
      {{"--threads", "0"}, "not in range 1 to 32"},
      {{"--write-share", "nan"}, "Write from 0 to 1"},
      {{"--ttl", "10"}, "--ttl: \"10\" is not a duration"},
      {{"--reader-pause", "1h"}, "--reader-pause: \"1h\" is out of range"},
      {{"--max-staleness", "1s", "--workload", "ttl-sweep"}, "Add another --workload"},
      {{"--html", "/nonexistent/lab.html"}, "--html: cannot write"}};
  for (const auto& [arguments, message] : cases) {
    const os::Finished finished = run_lab(arguments);
    EXPECT_EQ(finished.status, 2) << message;
    EXPECT_THAT(finished.err, testing::AllOf(HasSubstr(message), testing::Not(HasSubstr("starting"))));
    EXPECT_EQ(finished.out, "");
  }
}

}  // namespace
}  // namespace freshet::support
