#pragma once

#include <string>
#include <vector>

#include "audit/reports/findings.h"
#include "audit/reports/summary.h"
#include "audit/watch/watch.h"

namespace freshet::audit {

// Each of these is one line.
std::string stale_json(const KeyVerdict& verdict, std::optional<Millis> age = std::nullopt);
std::string misspelled_json(const KeyVerdict& verdict);
std::string no_ttl_json(const KeyVerdict& verdict);
std::string tallies_json(const std::vector<AgeTally>& tallies);

void print_json_report(const AuditSummary& summary, Findings& findings);

}  // namespace freshet::audit
