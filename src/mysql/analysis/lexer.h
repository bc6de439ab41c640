#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "mysql/client/flavour.h"

namespace freshet::mysql::analysis {

/// Some SQL is not understood well enough to go on. The message is a clause about it, such as "has an open quote".
class Unclear : public Error {
 public:
  using Error::Error;
};

/// What decides how a server reads a text. HIGH_NOT_PRECEDENCE is not among it: nothing is concluded under a NOT.
struct Syntax {
  Flavour flavour = Flavour::mysql;
  unsigned long version = 0;  ///< See Connection::version().
  bool ansi_quotes = false;
  bool pipes_concatenate = false;
  bool backslash_escapes = true;
  bool oracle = false;

  /// That of the same server under another sql_mode, as the server prints it.
  Syntax under(std::string_view sql_mode) const;
};

struct Token {
  enum class Kind : std::uint8_t {
    end,
    word,  ///< A keyword, or an identifier without quotes.
    name,  ///< An identifier for sure: in quotes, or joined to a dot.
    string,
    number,
    parameter,
    variable,
    symbol,
  };

  Kind kind = Kind::end;
  std::string text;          ///< A name's is without its quotes.
  std::string key;           ///< A word in lower case, or a symbol. Otherwise empty.
  std::size_t closer = 0;    ///< Of an opening parenthesis, the place of the closing one.
  bool opens_query = false;  ///< It is a parenthesis around a query and nothing else.

  bool is_identifier() const { return kind == Kind::word || kind == Kind::name; }
};

using Tokens = std::vector<Token>;

/// The tokens that the server sees, with the code in executable comments, and then one Token::Kind::end. Parentheses
/// are balanced. Throws Unclear.
Tokens tokenize(std::string_view sql, const Syntax& syntax);

}  // namespace freshet::mysql::analysis
