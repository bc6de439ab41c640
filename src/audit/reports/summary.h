#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "audit/reports/interval.h"
#include "rules/rule.h"

namespace freshet::audit {

/// What an audit's report says beside the findings.
struct AuditSummary {
  struct Rule {
    const rules::Rule* rule = nullptr;
    std::uint64_t matched = 0;
  };

  std::vector<Rule> rules;
  std::uint64_t matched = 0;
  std::uint64_t misfits = 0;  ///< See audit::Census.
  std::string misfit;
  std::optional<std::string>
      unmatched;                       ///< If the audited rules match no key: one that Redis has, and no rule matches.
  std::optional<Estimate> stale_rate;  ///< With --sample, if any key could be compared.
  bool sampled = false;
  bool repaired = false;
  Duration elapsed{};
};

}  // namespace freshet::audit
