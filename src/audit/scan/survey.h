#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "audit/compare/rechecker.h"
#include "audit/scan/key_scan.h"

namespace freshet::audit {

struct SurveyOptions {
  std::vector<bool> chosen;     ///< For each rule, whether it is audited. The others only keep their keys out of it.
  std::size_t sample = 0;       ///< How many of the matching keys to draw at random. Zero: all.
  std::uint32_t scan_rate = 0;  ///< The most keys a second that Redis scans. Zero: no limit.

  std::function<void(double fraction, std::uint64_t keys)> progress;
};

struct Census {
  std::vector<std::uint64_t> matched;  ///< For each rule.
  std::uint64_t misfits = 0;  ///< Keys that begin as all the chosen rules' do, and that are no rule's in any spelling.
  std::string misfit;         ///< One of those.
};

/// Has `rechecker` give a verdict on each key of the chosen rules, or on a sample of them. Its memory does not grow
/// with the number of keys. Throws Error.
Census survey(const redis::Endpoint& endpoint, const rules::Router& router, Rechecker& rechecker,
              const SurveyOptions& options);

/// A key that is neither Freshet's own nor any rule's, if Redis has one. Throws Error.
std::optional<std::string> find_unmatched_key(const redis::Endpoint& endpoint, const rules::Router& router,
                                              std::uint32_t scan_rate);

}  // namespace freshet::audit
