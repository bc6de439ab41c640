#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "db/load_servers.h"
#include "rules/rule.h"

namespace freshet::audit {

/// How a cached value stands to what the database has now.
struct Comparison {
  enum class Result { same, differs, row_gone, row_exists, unknown };

  Result result = Result::same;
  /// Where they differ, such as "price" or "2.price", if that is less than the whole. For `unknown`, the reason: one of
  /// a few, with its fix.
  std::string detail;
  /// Short excerpts, around the first difference. They are bytes.
  std::string cached;
  std::string stored;

  bool is_stale() const { return result != Result::same && result != Result::unknown; }
};

inline Comparison cannot_compare(std::string reason) {
  return {Comparison::Result::unknown, std::move(reason)};
}

/// What a rule's `load` gave for one key.
struct Truth {
  const rules::Rule& rule;
  const std::vector<db::LoadedColumn>& columns;
  const db::LoadedRows& rows;
};

/// A string, after any decoder. What it cannot read is never `same`, and is stale only if the row is gone.
Comparison compare_string(std::string_view cached, const Truth& truth);

/// A hash, in the form of model/fields.h.
Comparison compare_hash(std::string_view packed, const Truth& truth);

/// Freshet's note that there is no such row.
Comparison compare_absence(const Truth& truth);

}  // namespace freshet::audit
