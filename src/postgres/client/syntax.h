#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/position.h"

namespace freshet::postgres {

/// `name` as an SQL identifier, always in quotes.
std::string identifier(std::string_view name);

/// `text` as an SQL string, whatever standard_conforming_strings is. Only for statements that take no parameters.
std::string literal(std::string_view text);

/// libpq would cut a parameter short at a NUL, and so use another value.
inline bool has_nul(std::string_view parameter) {
  return parameter.find('\0') != std::string_view::npos;
}
std::string nul_problem(std::string_view parameter_name);

/// The text form of an array, to be bound to one parameter.
std::string array_value(std::span<const std::optional<std::string_view>> elements);

/// "16/B374D848". Throws FormatError.
model::Offset parse_lsn(std::string_view text);
std::string format_lsn(model::Offset offset);

}  // namespace freshet::postgres
