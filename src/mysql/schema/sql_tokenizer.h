#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "mysql/schema/table_name.h"

namespace freshet::mysql {

/// Reads a statement that the server has accepted, token by token, without its spaces and comments. A copy looks
/// ahead. Anything that moves on throws FormatError at an open quote or comment.
class SqlTokenizer {
 public:
  /// `sql` must outlive this.
  explicit SqlTokenizer(std::string_view sql, bool backslash_escapes = true);

  bool done() const { return word_.empty(); }

  /// The next token as it is written; empty at the end.
  std::string_view next();

  /// Whether the next token is one of these, in any case.
  bool at(std::string_view keyword) const;
  bool at_any(std::initializer_list<std::string_view> keywords) const;

  /// The same, and if so, moves past it.
  bool take(std::string_view keyword);
  bool take_any(std::initializer_list<std::string_view> keywords);

  /// Moves past the first `keyword` that is outside parentheses. Returns false, at the end, if there is none.
  bool skip_past(std::string_view keyword);

  /// Moves past one token, or past a parenthesis and all that is in it. Returns that as it is written.
  std::string_view skip_term();

  /// The next token without its quotes, if it can be an identifier.
  std::optional<std::string> identifier();

  /// The same for "table" or "schema.table".
  std::optional<TableName> table(std::string_view default_schema);

 private:
  std::string_view word_;
  std::string_view rest_;
  bool backslash_escapes_;
};

}  // namespace freshet::mysql
