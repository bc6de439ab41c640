#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lab/results.h"

namespace freshet::lab {

// The pieces of the HTML report. Their classes are report.css's.

/// `text` for an element or a quoted attribute.
inline std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe.append("&#").append(std::to_string(static_cast<int>(letter))).append(1, ';');
    }
  }
  return safe;
}

/// An SVG with a lane for each actor and server, and beside each step what the servers had after it.
std::string sequence_diagram(const RaceResult& result);

/// A row of SVGs with a bar for each strategy: its median, and a whisker over its range. They share the first one's
/// labels.
std::string bar_charts(const std::vector<LoadResult>& load, const std::vector<Metric>& metrics);

/// An SVG of `metric` against the hit rate, with a line for each strategy and a point for each TTL, and its legend.
std::string sweep_chart(const std::vector<SweepResult>& sweep, Metric metric);

}  // namespace freshet::lab
