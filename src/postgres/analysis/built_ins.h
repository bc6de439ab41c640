#pragma once

#include <string_view>

#include "postgres/analysis/objects.h"

namespace freshet::postgres {

/// What a result depends on, besides the arguments and the settings that Freshet's sessions pin.
enum class Input { nothing, clock, unknown };

/// For a function of PostgreSQL's own.
Input hidden_input(const FunctionInfo& function);

/// Whether a type of node is known to be an expression that reads nothing but the nodes in it and the functions that it
/// names, or to be a part of one.
bool is_plain_expression(std::string_view type);

/// Whether text that is cast to a date or a time would read the clock.
bool is_the_present(std::string_view text);

/// The same, for a string as SQL spells it, which may also be an array or a range.
bool names_the_present(std::string_view text);

}  // namespace freshet::postgres
