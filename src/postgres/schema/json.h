#pragma once

#include <nlohmann/json.hpp>

namespace freshet::postgres {

/// SQL's aggregates give null, not an empty value, for no rows.
template <class Value>
Value or_empty(const nlohmann::json& value) {
  return value.is_null() ? Value() : value.get<Value>();
}

}  // namespace freshet::postgres
