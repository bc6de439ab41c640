#include "audit/reports/gaps.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace freshet::audit {
namespace {

/// Empty if one of the rule's keys was compared, or if it has none that stood in the way.
std::string why_none_compared(const AuditSummary::Rule& audited, const RuleFindings& found) {
  if (found.counts.fresh + found.counts.stale > 0 || audited.matched == 0) return {};
  if (!audited.rule->audited_load()) return "it has no `load`. Add an `audit_load`, or name the rules to audit";
  const auto commonest =
      std::ranges::max_element(found.obstacles, {}, [](const auto& obstacle) { return obstacle.second.first; });
  return commonest == found.obstacles.end() ? "" : commonest->first;
}

}  // namespace

std::vector<std::string> find_gaps(const AuditSummary& summary, const Findings& findings) {
  std::vector<std::string> gaps;
  for (const AuditSummary::Rule& audited : summary.rules) {
    if (const std::string why = why_none_compared(audited, findings.of(*audited.rule)); !why.empty()) {
      gaps.push_back(fmt::format("no key of the rule {} was compared: {}.", quoted(audited.rule->name), why));
    }
  }
  if (!gaps.empty() || findings.counts().fresh + findings.counts().stale > 0) return gaps;
  if (summary.matched > 0) {
    gaps.emplace_back("no key was compared, since each went or changed during the audit. Run it again.");
  } else if (summary.unmatched) {
    gaps.push_back(fmt::format(
        "no key was compared: none matches, although Redis has keys such as {}. Check the rules' keys, or --key.",
        quoted(summary.misfits > 0 ? summary.misfit : *summary.unmatched)));
  }
  return gaps;
}

}  // namespace freshet::audit
