#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "model/record.h"

namespace freshet::model {

/// Some rules are losing all their keys.
struct PurgeProgress {
  std::uint64_t rules = 0;
  std::string first;  ///< The name of one of them.
  std::uint64_t percent = 0;

  bool operator==(const PurgeProgress&) const = default;
};

/// What a leader says in its watermark for people's sake. No guarantee rests on it.
struct LeaderReport {
  std::optional<PurgeProgress> purging;
  /// A few of the rules whose last `via` query has failed, by name, with the errors.
  std::map<std::string, std::string> failing_lookups;

  void append_to(std::string& text) const {
    if (purging)
      append_record(text, {"progress", fixed_hex(purging->rules), fixed_hex(purging->percent), purging->first});
    for (const auto& [rule, error] : failing_lookups) append_record(text, {"failing", rule, error});
  }

  /// Takes `record` if it is one of those. Throws FormatError.
  void read(const Record& record) {
    if (record.name() == "progress") purging = {record.number(1), record.text(3), record.number(2)};
    if (record.name() == "failing") failing_lookups[record.text(1)] = record.text(2);
  }

  bool operator==(const LeaderReport&) const = default;
};

}  // namespace freshet::model
