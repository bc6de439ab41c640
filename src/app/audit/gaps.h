#pragma once

#include <string>
#include <vector>

#include "app/audit/findings.h"
#include "app/audit/summary.h"

namespace freshet::app {

/// Why an audit does not show whether the cache is right, each with its fix: it compared no key although Redis has
/// some, or none of those of a rule.
std::vector<std::string> find_gaps(const AuditSummary& summary, const Findings& findings);

}  // namespace freshet::app
