#pragma once

#include <string>

#include "lab/results.h"

namespace freshet::lab {

/// The tables, for a terminal.
std::string text_report(const Results& results);

/// The timeline of the first race.
std::string explanation(const Results& results);

/// One line.
std::string json_report(const Results& results);

/// One page that needs no other file and no script.
std::string html_report(const Results& results);

/// The settings that a workload's figures depend on, as a sentence.
std::string describe_settings(const Workload& workload, const LoadSettings& settings);

/// The columns of the TTL sweep.
inline constexpr std::array kSweepMetrics{Metric::hit_rate,      Metric::reads,
                                          Metric::stale_reads,   Metric::longest_staleness,
                                          Metric::p99_staleness, Metric::queries_per_operation};

}  // namespace freshet::lab
