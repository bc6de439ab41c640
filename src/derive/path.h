#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "derive/query.h"

namespace freshet::derive {

/// A column of one of a Path's rows.
struct Value {
  std::size_t row = 0;  ///< Zero is the changed row, and each further one is that of a hop.
  std::size_t column = 0;
  Wrapper wrapper;

  auto operator<=>(const Value&) const = default;
};

/// The rows of a table that equal earlier rows.
struct Hop {
  struct Condition {
    Value own;
    Value earlier;
  };

  const Table* table = nullptr;
  std::vector<Condition> conditions;
};

/// The way from a changed row to its keys.
struct Path {
  const Table* table = nullptr;
  std::set<std::size_t> watched;  ///< The columns whose updates count.
  std::vector<Hop> hops;
  std::vector<std::optional<Value>> values;  ///< For each placeholder; nothing where any value may be meant.
  std::vector<const Type*> types;            ///< Of those that it has.
  std::string why_wide;                      ///< See db::Dependency, for this and the next.
  std::string wanted_index;

  const Table& table_of(std::size_t row) const { return row == 0 ? *table : *hops[row - 1].table; }
};

}  // namespace freshet::derive
