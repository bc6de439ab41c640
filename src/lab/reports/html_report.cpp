#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lab/reports/advice.h"
#include "lab/reports/html.h"
#include "lab/reports/report.css.h"
#include "lab/reports/reports.h"

namespace freshet::lab {
namespace {

// The catalogs' names and summaries need no escaping. What comes from a server or a flag does.

std::string outcome_badge(Outcome outcome) {
  std::string words(name_of(outcome));
  std::ranges::replace(words, '-', ' ');
  if (outcome == Outcome::stale_until_ttl) words = "stale until TTL";
  return fmt::format(R"(<span class="outcome {}">{}</span>)", name_of(outcome), words);
}

std::string anchor_of(const RaceResult& result) {
  return fmt::format("{}--{}", result.race->name, result.strategy->name);
}

std::string outcome_matrix(const Results& results) {
  const LabPlan& plan = results.plan;
  std::string html = R"(<h2>Races</h2><p>Each race was forced step by step. Choose an outcome to see its steps.</p>)"
                     R"(<div class="wide"><table class="matrix"><tr><td></td>)";
  for (const Race* race : plan.races) html += fmt::format(R"(<th title="{}">{}</th>)", race->summary, race->name);
  for (const StrategyInfo* strategy : plan.strategies) {
    html += fmt::format(R"(</tr><tr><th title="{}">{}</th>)", strategy->summary, strategy->name);
    for (const RaceResult& result : results.races) {
      if (result.strategy != strategy) continue;
      const std::string badge = outcome_badge(result.timeline.outcome);
      html += result.timeline.steps.empty() ? fmt::format("<td>{}</td>", badge)
                                            : fmt::format(R"(<td><a href="#{}">{}</a></td>)", anchor_of(result), badge);
    }
  }
  html += R"(</tr></table></div><dl class="legend">)";
  for (const Outcome outcome :
       {Outcome::fresh, Outcome::stale_briefly, Outcome::stale_until_ttl, Outcome::write_lost}) {
    html += fmt::format("<dt>{}</dt><dd>{}</dd>", outcome_badge(outcome), meaning_of(outcome));
  }
  return html + "</dl>";
}

/// A diagram for each strategy, of which the style sheet shows the one that is linked to, or else the most telling.
std::string race_section(const Results& results, const Race& race) {
  std::vector<const RaceResult*> played;
  for (const RaceResult& result : results.races) {
    if (result.race == &race && !result.timeline.steps.empty()) played.push_back(&result);
  }
  if (played.empty()) return {};
  // The first strategy does nothing about writes, so that it fails shows nothing about the race.
  const RaceResult* telling = *std::ranges::max_element(played, {}, [](const RaceResult* result) {
    return std::pair(result->strategy != all_strategies().data(), result->timeline.outcome);
  });
  std::string html = R"(<section class="race">)";
  for (const RaceResult* result : played) {
    html += fmt::format(R"(<div id="{}" class="play{}"><h3>{}</h3><p>{}</p><nav>)", anchor_of(*result),
                        result == telling ? " telling" : "", race.name, race.summary);
    for (const RaceResult* other : played) {
      html +=
          fmt::format(R"(<a class="outcome {0}" title="{0}" href="#{1}"{2}>{3}</a> )", name_of(other->timeline.outcome),
                      anchor_of(*other), other == result ? " aria-current=\"true\"" : "", other->strategy->name);
    }
    html += fmt::format(R"(</nav><p><b>{}</b>: {} {}</p><div class="wide">{}</div></div>)", result->strategy->name,
                        result->strategy->summary, outcome_badge(result->timeline.outcome), sequence_diagram(*result));
  }
  return html + "</section>\n";
}

std::string workload_intro(const Workload& workload, const LoadSettings& settings) {
  return fmt::format(R"(<h3>{}</h3><p>{} <span class="muted">{}</span></p>)", workload.name, workload.summary,
                     describe_settings(workload, settings));
}

std::string load_section(const std::vector<LoadResult>& load) {
  using enum Metric;
  const bool one_row = load.front().workload->has_one_row();
  std::string html =
      fmt::format(R"(<div class="wide">{}</div><details><summary>All figures</summary><div class="wide">)"
                  R"(<table class="figures"><tr><td></td>)",
                  bar_charts(load, {one_row ? mismatches : stale_reads, longest_staleness, hit_rate,
                                    queries_per_operation, one_row ? elapsed : write_p50}));
  for (const MetricInfo& info : all_metrics()) html += fmt::format("<th>{}</th>", info.label);
  html += "<th>runs ending stale</th></tr>";
  for (const LoadResult& row : load) {
    html += fmt::format("<tr><th>{}</th>", row.strategy->name);
    for (const MetricInfo& info : all_metrics()) html += fmt::format("<td>{}</td>", row.spread.format(info.metric));
    html += fmt::format("<td>{} of {}</td></tr>", row.spread.runs_ending_stale, row.spread.runs);
  }
  return html + "</table></div></details>\n";
}

std::string sweep_section(const std::vector<SweepResult>& sweep) {
  std::string html =
      fmt::format(R"(<div class="pair">{}{}</div><details><summary>All figures</summary><div class="wide">)"
                  R"(<table class="figures"><tr><td></td><th>TTL</th>)",
                  sweep_chart(sweep, Metric::longest_staleness), sweep_chart(sweep, Metric::stale_reads));
  for (const Metric metric : kSweepMetrics) html += fmt::format("<th>{}</th>", info_of(metric).label);
  for (const SweepResult& row : sweep) {
    html += fmt::format("</tr><tr><th>{}</th><td>{}</td>", row.strategy->name, format_duration(row.ttl));
    for (const Metric metric : kSweepMetrics)
      html += fmt::format("<td>{}</td>", info_of(metric).format(row.figures[metric]));
  }
  return html + "</tr></table></div></details>\n";
}

std::string load_sections(const Results& results) {
  if (results.load.empty() && results.sweep.empty()) return {};
  std::string html =
      "<h2>Under load</h2><p>A mismatch is a hit that differs from the SELECT after it. A stale read is older than a "
      "write that had returned before the read began. A bar is a median, and its whisker the range.</p>";
  for (const Workload* workload : results.plan.workloads) {
    const std::vector<LoadResult> load = results.load_of(workload);
    const bool swept = results.has_sweep_of(*workload);
    if (!swept && load.empty()) continue;
    html +=
        workload_intro(*workload, results.plan.settings) + (swept ? sweep_section(results.sweep) : load_section(load));
  }
  return html;
}

std::string notices(const Results& results) {
  std::string html;
  if (const std::optional<Advice> advice = advise(results)) {
    html += fmt::format(R"(<aside class="advice"><p>{}</p></aside>)", join(advice->paragraphs(), "</p><p>"));
  }
  if (results.skipped.empty()) return html;
  html += "<aside>";
  for (const Skipped& skipped : results.skipped) {
    html += fmt::format("<p>Skipped <b>{}</b>: {}</p>", skipped.name, escaped(skipped.reason));
  }
  return html + "</aside>";
}

}  // namespace

std::string html_report(const Results& results) {
  std::string html = fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Freshet lab</title>
<style>
{}</style>
<main>
<h1>Freshet lab</h1>
<p class="muted">On {}</p>
{}
)",
                                 embedded::report_css, escaped(results.servers), notices(results));
  if (!results.races.empty()) html += outcome_matrix(results);
  html += load_sections(results);
  std::string diagrams;
  for (const Race* race : results.plan.races) diagrams += race_section(results, *race);
  if (!diagrams.empty()) {
    html +=
        "<h2>The races, step by step</h2><p>A row starts at version 0. The servers' lanes show what they held after "
        "each step, in red where that was behind the database.</p>" +
        diagrams;
  }
  return html + "</main>\n</html>\n";
}

}  // namespace freshet::lab
