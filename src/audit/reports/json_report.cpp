#include "audit/reports/json_report.h"

#include <nlohmann/json.hpp>

#include "base/output.h"

namespace freshet::audit {
namespace {

using Report = nlohmann::ordered_json;

std::string report_text(const Report& report) {
  return report.dump(-1, ' ', false, Report::error_handler_t::replace);
}

Report finding_of(const KeyVerdict& verdict, std::string_view kind) {
  const std::optional<Millis>& ttl = verdict.sighting.ttl;
  Report finding;
  finding["key"] = verdict.key;
  if (!is_utf8(verdict.key)) finding["key_hex"] = hex(verdict.key);
  finding["kind"] = kind;
  finding["ttl_ms"] = ttl ? Report(ttl->count()) : Report();
  finding["rule"] = verdict.route->rule().name;
  return finding;
}

Report counts_of(const KeyCounts& counts) {
  return {{"scanned", counts.scanned()},
          {"fresh", counts.fresh},
          {"stale", counts.stale},
          {"no_ttl", counts.no_ttl},
          {"cannot_compare", counts.cannot_compare},
          {"skipped", counts.skipped},
          {"misspelled", counts.misspelled}};
}

}  // namespace

std::string stale_json(const KeyVerdict& verdict, std::optional<Millis> age) {
  using enum Comparison::Result;
  const Comparison& found = verdict.sighting.comparison;
  Report finding = finding_of(verdict, "stale");
  if (age) finding["age_ms"] = age->count();
  finding["reason"] = found.result == row_gone ? "row_gone" : found.result == row_exists ? "row_exists" : "differs";
  finding["field"] = found.detail.empty() ? Report() : Report(found.detail);
  finding["cached"] = found.result == row_exists ? Report() : Report(found.cached);
  finding["database"] = found.result == row_gone ? Report() : Report(found.stored);
  return report_text(finding);
}

std::string misspelled_json(const KeyVerdict& verdict) {
  const std::string& proper_key = verdict.sighting.proper_key;
  Report finding = finding_of(verdict, "misspelled");
  finding["proper_key"] = proper_key;
  if (!is_utf8(proper_key)) finding["proper_key_hex"] = hex(proper_key);
  finding["repairable"] = verdict.must_go();
  finding["fix"] = kSpellingFix;
  return report_text(finding);
}

std::string no_ttl_json(const KeyVerdict& verdict) {
  return report_text(finding_of(verdict, "no_ttl"));
}

std::string tallies_json(const std::vector<AgeTally>& tallies) {
  Report report;
  for (const AgeTally& tally : tallies) {
    report["ages"].push_back({{"age_ms", tally.age.count()},
                              {"consistent", tally.consistent},
                              {"inconsistent", tally.inconsistent},
                              {"undecided", tally.undecided},
                              {"absent", tally.absent}});
  }
  return report_text(report);
}

void print_json_report(const AuditSummary& summary, Findings& findings) {
  Report report = counts_of(findings.counts());
  report["matched"] = summary.matched;
  report["repaired"] = summary.repaired;
  if (const std::optional<Estimate>& rate = summary.stale_rate; summary.sampled) {
    report["stale_rate"] = rate ? Report{{"estimate", rate->rate}, {"low", rate->low}, {"high", rate->high}} : Report();
  }
  for (const auto& [rule, matched] : summary.rules) {
    Report line{{"name", rule->name}, {"matched", matched}};
    line.update(counts_of(findings.of(*rule).counts));
    report["rules"].push_back(std::move(line));
  }
  std::string head = report_text(report);
  head.pop_back();
  print_text(head + R"(,"findings":[)");
  findings.print_all();
  print_text("]}\n");
}

}  // namespace freshet::audit
