#pragma once

#include <cstdint>
#include <string_view>

namespace freshet::mysql::analysis {

enum class BuiltIn : std::uint8_t {
  unknown,
  plain,      ///< Its result depends on its arguments alone, or says nothing, as that of SLEEP.
  aggregate,  ///< Also one that is only for windows.
  clock,      ///< It reads the clock, or is random.
  state,      ///< It reads something of the session or the server.
};

// Each takes a word in lower case.

/// What the function of that name is, on any server that has it.
BuiltIn built_in(std::string_view name, bool has_arguments);

/// Whether the word alone is a call, as CURRENT_DATE is.
bool needs_no_parentheses(std::string_view name);

/// Whether it may take a TIME for that time of today.
bool takes_a_date(std::string_view function);

/// Whether it is a keyword or a type that can stand before a parenthesis.
bool is_keyword_before_parenthesis(std::string_view word);

}  // namespace freshet::mysql::analysis
