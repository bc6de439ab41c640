#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "journal/reports.h"

namespace freshet::explain {

enum class Verdict : std::uint8_t {
  right,
  absent,
  stale,
  no_rule,
  unknown,
  function,  ///< What was asked about is a cached function, and not one of its values.
};

struct Fact {
  std::string name;
  std::string text;  ///< Whole sentences.
};

struct TableBehind {
  std::string table;
  std::optional<std::vector<std::string>> columns;  ///< See rules::EntryOutline, for these three.
  std::string drops;
  std::string why_wide;

  bool operator==(const TableBehind&) const = default;
};

/// Why a key is as it is. What is not known is nothing, or empty.
struct Explanation {
  std::string key;
  std::int64_t time_ms = 0;
  Verdict verdict = Verdict::unknown;
  std::string summary;
  std::string rule;
  std::string function;
  std::string nearest;
  std::optional<bool> cached;
  std::optional<Millis> ttl;
  std::optional<bool> vouched;
  std::vector<Fact> facts;
  std::vector<TableBehind> tables;
  std::optional<journal::History> history;
  std::string history_failure;  ///< Why there is no history, or why it may lack changes.

  void conclude(Verdict found, std::string sentence) {
    verdict = found;
    summary = std::move(sentence);
  }
};

/// Both end in a line break.
std::string as_text(const Explanation& explanation);
std::string as_json(const Explanation& explanation);

}  // namespace freshet::explain
