#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::bench {

/// One line of the table. What does not apply is empty.
struct Figure {
  std::string name;
  std::string value;
  std::string peer;
  std::string ratio;  ///< Freshet's figure over the peer's.
  std::string target;
  bool met = true;
};

using Figures = std::vector<Figure>;

/// Peak resident memory against a limit. A megabyte is a million bytes.
Figure memory_figure(std::string name, std::uint64_t bytes, int limit_megabytes);

/// The median of each side's rates, and of the rounds' ratios, with their range. A `target` of zero is none.
Figure rate_figure(std::string name, const std::vector<double>& ours, std::string_view peer,
                   const std::vector<double>& theirs, double target);

std::string format_table(const Figures& figures);

/// Interpolates between the two nearest of `samples`, which must not be empty. A `fraction` of 0.5 gives the median.
double quantile(std::vector<double> samples, double fraction);

}  // namespace freshet::bench
