#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "derive/query.h"
#include "mysql/schema/column_type.h"

// The server converts whatever it compares, so that 7 equals '7abc'. Only within one of these domains is there no
// conversion.

namespace freshet::mysql::analysis {

derive::Type type_of(const ColumnType& column);

bool is_integer(const derive::Type& type);
bool is_time_of_day(const derive::Type& type);
bool has_date(const derive::Type& type);

/// See derive::Column::as_parameter.
derive::Wrapper parameter_wrapper(const ColumnType& column);

struct Wrapping {
  derive::Wrapper wrapper;
  derive::Type type;
};

/// For a built-in function or an operator, of an `operand` and then some integer literals. Nothing unless a lookup gets
/// the same result from the operand as it prints.
std::optional<Wrapping> wrapping_of(std::string_view function, const derive::Type& operand,
                                    const std::vector<std::string>& literals);

}  // namespace freshet::mysql::analysis
