#pragma once

#include <array>
#include <cstdint>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "audit/compare/rechecker.h"
#include "os/temp_directory.h"

namespace freshet::audit {

inline constexpr std::string_view kSpellingFix =
    "Build the key from the value as the database prints it, or have a `via` compute your spelling.";

struct KeyCounts {
  std::uint64_t fresh = 0;
  std::uint64_t stale = 0;
  std::uint64_t cannot_compare = 0;
  std::uint64_t no_ttl = 0;
  std::uint64_t misspelled = 0;
  std::uint64_t left_alone = 0;  ///< Those of the misspelled that a repair does not drop.
  std::uint64_t skipped = 0;     ///< They went, or were being written, while they were looked at.

  std::uint64_t scanned() const { return fresh + stale + cannot_compare; }
  bool has_findings() const { return stale + misspelled + no_ttl > 0; }
  void add(const KeyVerdict& verdict);
};

struct RuleFindings {
  KeyCounts counts;
  /// Each reason why keys could not be compared, with how many and one of them.
  std::map<std::string, std::pair<std::uint64_t, std::string>> obstacles;
};

/// An audit's verdicts, worst first, in memory that does not grow with their number.
class Findings {
 public:
  /// A stale key with no TTL never heals.
  enum Rank : std::size_t { stale_for_good, stale, misspelled, no_ttl };
  static constexpr std::size_t kRanks = 4;
  static constexpr std::size_t kShownOfRank = 20;

  /// With `keep_all`, every finding goes to a temporary file, for print_all().
  explicit Findings(bool keep_all);

  /// Throws Error.
  void add(const KeyVerdict& verdict);

  const KeyCounts& counts() const { return counts_; }
  RuleFindings of(const rules::Rule& rule) const;

  /// The first few of each rank.
  const std::array<std::vector<KeyVerdict>, kRanks>& shown() const { return shown_; }

  /// Prints the elements of a JSON array. Throws Error.
  void print_all();

 private:
  void list(Rank rank, const KeyVerdict& verdict);

  KeyCounts counts_;
  std::map<std::string, RuleFindings> by_rule_;  ///< By the rule's name.
  std::array<std::vector<KeyVerdict>, kRanks> shown_;
  std::optional<os::TempDirectory> directory_;
  std::array<std::fstream, kRanks> files_;
};

}  // namespace freshet::audit
