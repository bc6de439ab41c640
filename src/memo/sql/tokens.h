#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "db/sql_template.h"

namespace freshet::memo {

struct Syntax {
  db::Dialect dialect = db::Dialect::postgres;
  bool backslash_escapes = true;  ///< On MySQL, as is the next.
  bool ansi_quotes = false;
};

/// A piece of an application's query.
struct Token {
  enum class Kind : std::uint8_t { word, name, symbol, number, string, parameter };

  Kind kind = Kind::symbol;
  std::string_view text;
  bool spaced = false;  ///< A space or a comment comes before it.

  /// A word in lower case. For a literal or a parameter, its value, if that is plain to see.
  std::optional<std::string> value;

  bool is_constant() const { return kind >= Kind::number; }
  bool is(std::string_view word) const {
    return kind == Kind::word ? value == word : kind == Kind::symbol && text == word;
  }

  /// `words` has spaces between them.
  bool is_one_of(std::string_view words) const;
};

/// They refer to `sql`. Throws Untracked.
std::vector<Token> tokenize(std::string_view sql, std::span<const std::string> parameters, const Syntax& syntax);

/// The items of PostgreSQL's text for an array of one dimension and up to `most` items, without its NULLs.
/// Nothing for any other text.
std::optional<std::vector<std::string>> array_items(std::string_view text, std::size_t most);

}  // namespace freshet::memo
