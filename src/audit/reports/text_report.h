#pragma once

#include <string>

#include "audit/reports/findings.h"
#include "audit/reports/summary.h"
#include "audit/watch/watch.h"

namespace freshet::audit {

void print_text_report(const AuditSummary& summary, const Findings& findings);

/// `price: Redis has "12", the database "13"`.
std::string describe_difference(const Comparison& found);

/// "consistent after 1 s: 99.97% of 3012; after 10 s: ...".
std::string describe_tallies(const std::vector<AgeTally>& tallies);

}  // namespace freshet::audit
