#pragma once

#include <string>
#include <string_view>

namespace freshet::db {

struct SqlToken {
  enum class Kind {
    blank,      ///< White space or a comment.
    parameter,  ///< `:name` or `:"Odd Name"`.
    other,      ///< A word, a string, a quoted identifier, `::`, or any one other byte.
  };
  Kind kind = Kind::other;
  std::string_view text;
};

/// Whether the database would take `letter` as part of an identifier that has already begun.
bool continues_sql_word(char letter);

/// The token that `sql`, which must not be empty, begins with. Strings are read as PostgreSQL reads them with
/// standard_conforming_strings on. Throws ConfigError for an open quote or comment, and for a `$1` parameter.
SqlToken first_sql_token(std::string_view sql);

/// The same by the rules of MySQL and MariaDB. What is inside a `/*!` comment is code there, so only its opening is
/// blank. Throws ConfigError for an open quote or comment.
SqlToken first_mysql_token(std::string_view sql, bool backslash_escapes = true);

/// What is between the quotes that `token` begins and ends with, where a doubled one stands for itself.
std::string without_quotes(std::string_view token);

}  // namespace freshet::db
