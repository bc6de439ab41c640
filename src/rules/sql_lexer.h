#pragma once

#include <string_view>

namespace freshet::rules {

struct SqlToken {
  enum class Kind {
    blank,      ///< White space or a comment.
    parameter,  ///< `:name` or `:"Odd Name"`.
    other,      ///< A word, a string, a quoted identifier, `::`, or any one other byte.
  };
  Kind kind = Kind::other;
  std::string_view text;
};

/// Whether PostgreSQL would take `letter` as part of an identifier that has already begun.
bool continues_sql_word(char letter);

/// The token that `sql`, which must not be empty, begins with. Strings are read as PostgreSQL reads them with
/// standard_conforming_strings on. Throws ConfigError for an open quote or comment, and for a `$1` parameter.
SqlToken first_sql_token(std::string_view sql);

}  // namespace freshet::rules
