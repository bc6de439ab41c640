#pragma once

#include <memory>
#include <optional>

#include "derive/query.h"
#include "postgres/analysis/dictionary.h"

// What can stand on one side of an equality: columns, their types, and the functions around them.
// These throw as Dictionary and Node do.

namespace freshet::postgres {

struct ValueType {
  Oid type = 0;  ///< Zero if it is not known.
  Oid collation = 0;

  bool operator==(const ValueType&) const = default;
};

ValueType type_of(const Node& expression);

/// Nothing unless it is text of printable ASCII.
std::optional<std::string> plain_text_of(const Node& constant);

derive::Type compared_as(Dictionary& dictionary, ValueType type);

/// An expression that is a function of one operand.
struct Wrapping {
  const Node* operand = nullptr;
  derive::Wrapper wrapper;  ///< Empty for a cast that keeps the value and its domain.
};

/// Nothing unless it is a built-in that derive::Expr::Kind::wrapped can stand for, or such a cast.
std::optional<Wrapping> as_wrapping(Dictionary& dictionary, const Node& expression);

/// See derive::Table::name.
std::string rule_name_of(const RelationInfo& relation);

/// Its columns are those of Dictionary::relation(), in their order.
std::shared_ptr<const derive::Table> table_for(Dictionary& dictionary, Oid id);

}  // namespace freshet::postgres
