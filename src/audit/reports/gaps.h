#pragma once

#include <string>
#include <vector>

#include "audit/reports/findings.h"
#include "audit/reports/summary.h"

namespace freshet::audit {

/// Why an audit does not show whether the cache is right, each with its fix: it compared no key although Redis has
/// some, or none of those of a rule.
std::vector<std::string> find_gaps(const AuditSummary& summary, const Findings& findings);

}  // namespace freshet::audit
