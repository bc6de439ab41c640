#include <gmock/gmock.h>

#include "lab/reports/advice.h"
#include "lab/reports/reports.h"
#include "lab/workloads/histogram.h"
#include "lab/workloads/ledger.h"
#include "lab/workloads/traffic.h"
#include "support/labels.h"

namespace freshet::lab {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

LABEL_FILE({quick});

TEST(LabLedger, DatesAStaleReadFromTheFirstLaterWriteThatHadReturned) {
  const Instant start = now();
  Ledger ledger;
  ledger.acknowledge(7, 2, start + 10ms);
  ledger.acknowledge(7, 1, start + 20ms);
  ledger.acknowledge(7, 3, start + 30ms);
  EXPECT_EQ(ledger.staleness(7, 0, start + 5ms), 0ms);
  EXPECT_EQ(ledger.staleness(7, 0, start + 50ms), 40ms);
  EXPECT_EQ(ledger.staleness(7, 1, start + 50ms), 40ms);
  EXPECT_EQ(ledger.staleness(7, 2, start + 50ms), 20ms);
  EXPECT_EQ(ledger.staleness(7, 3, start + 50ms), 0ms);
  EXPECT_EQ(ledger.staleness(8, 0, start + 50ms), 0ms);
}

TEST(LabHistogram, GivesQuantilesWithinOnePercent) {
  Histogram whole;
  Histogram zeros;
  for (int millis = 1; millis <= 500; ++millis) {
    whole.add(Millis(millis));
    zeros.add(0ms);
  }
  whole.add(zeros);
  EXPECT_EQ(whole.quantile(0.5), 0);
  EXPECT_THAT(whole.quantile(0.9), testing::AllOf(testing::Ge(400), testing::Le(404)));
  EXPECT_EQ(whole.quantile(1), 500);
  EXPECT_EQ(Histogram().quantile(0.99), 0);
}

TEST(LabSpread, HasTheMedianAndTheRange) {
  std::vector<Figures> runs;
  for (const double stale : {5, 0, 2}) runs.emplace_back()[Metric::stale_at_end] = stale;
  EXPECT_EQ(Spread::of(runs).format(Metric::stale_at_end), "2 (0-5)");
  EXPECT_EQ(Spread::of(runs).runs_ending_stale, 2);
}

TEST(LabTraffic, SendsFourFifthsToOneFifthOfTheKeys) {
  std::mt19937_64 random(1);
  std::array<int, 5> fifths{};
  for (int draw = 0; draw < 10'000; ++draw) ++fifths.at(popular_row(1000, random) / 200);
  EXPECT_NEAR(fifths.front(), 8000, 200);
  EXPECT_NEAR(fifths.back(), 500, 100);
}

/// Adds the next strategy of the catalog, with one run and the first race.
void add_result(Results& results, double cost, double longest, double stale_at_end, Outcome outcome) {
  const StrategyInfo* strategy =
      results.plan.strategies.emplace_back(&all_strategies()[results.plan.strategies.size()]);
  Figures run;
  run[Metric::queries_per_operation] = cost;
  run[Metric::longest_staleness] = longest;
  run[Metric::stale_at_end] = stale_at_end;
  results.load.push_back({all_workloads().data(), strategy, Spread::of({&run, 1})});
  results.races.push_back({all_races().data(), strategy, {outcome}});
}

TEST(LabAdvice, NamesTheCheapestWithinTheBoundAndWhatBreaksIt) {
  Results results{.plan = {.max_staleness = 200ms}};
  add_result(results, 0.1, 50, 1, Outcome::stale_until_ttl);
  add_result(results, 0.2, 201, 0, Outcome::fresh);
  add_result(results, 0.5, 0, 0, Outcome::stale_briefly);
  add_result(results, 0.3, 200, 0, Outcome::stale_until_ttl);
  EXPECT_THAT(
      advise(results)->paragraphs(),
      testing::ElementsAre(HasSubstr("under load is delete-after,"), "These races still break it: writers-reorder.",
                           HasSubstr("not run: refill-before-update,"), HasSubstr("was run is delete-before,")));

  results.plan.settings.ttl = 100ms;
  EXPECT_EQ(advise(results)->candidates.at(0).strategy->name, "ttl-only");
  EXPECT_THAT(advise(results)->candidates.at(0).broken_by, testing::IsEmpty());
}

TEST(LabAdvice, OfThoseAboutAsCheapNamesTheOneThatFewestRacesBreak) {
  Results results{.plan = {.max_staleness = 200ms}};
  add_result(results, 0.19, 0, 0, Outcome::stale_until_ttl);
  add_result(results, 0.3, 0, 0, Outcome::fresh);
  add_result(results, 0.2, 0, 0, Outcome::fresh);
  EXPECT_EQ(advise(results)->candidates.at(0).strategy, results.plan.strategies.at(2));
}

TEST(LabReports, KeepWhatServersSayAsText) {
  const Results results{.servers = "<script>a & \"b\"\033[2J", .skipped = {{"freshet", "<img src=x>\xff"}}};
  const std::string page = html_report(results);
  EXPECT_THAT(page, HasSubstr("&#60;script&#62;a &#38; &#34;b&#34;"));
  for (const char* active : {"<script", "<img", "<link", "url(", "://"})
    EXPECT_THAT(page, testing::Not(HasSubstr(active)));
  EXPECT_THAT(text_report(results), testing::Not(HasSubstr("\033")));
  EXPECT_THAT(json_report(results), HasSubstr("<img src=x>\uFFFD"));
}

}  // namespace
}  // namespace freshet::lab
