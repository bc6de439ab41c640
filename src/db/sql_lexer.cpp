#include "db/sql_lexer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace freshet::db {
namespace {

constexpr std::string_view kSqlSpace = " \t\n\r\f\v";

/// The byte at `index`, or NUL past the end.
char sql_byte(std::string_view sql, std::size_t index) {
  return index < sql.size() ? sql[index] : '\0';
}

bool is_sql_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool starts_sql_word(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' ||
         static_cast<unsigned char>(letter) >= 0x80;
}

// Each end_of_ function takes the index at which its construct begins, and returns the index just past it.

std::size_t end_of_word(std::string_view sql, std::size_t at) {
  while (continues_sql_word(sql_byte(sql, at))) ++at;
  return at;
}

std::size_t end_of_line_comment(std::string_view sql, std::size_t at) {
  return std::min(sql.find_first_of("\r\n", at), sql.size());
}

std::size_t end_of_block_comment(std::string_view sql, std::size_t at, bool nests) {
  for (std::size_t depth = 0; at < sql.size();) {
    const std::string_view pair = sql.substr(at, 2);
    const bool opens = pair == "/*" && (nests || depth == 0);
    at += opens || pair == "*/" ? 2U : 1U;
    if (opens) ++depth;
    if (pair == "*/" && --depth == 0) return at;
  }
  throw ConfigError("the SQL has a /* comment that is not closed. Add the */.");
}

std::size_t end_of_quotes(std::string_view sql, std::size_t at, bool backslash_escapes) {
  const char quote = sql[at];
  for (++at; at < sql.size(); ++at) {
    if (sql[at] == quote && sql_byte(sql, at + 1) != quote) return at + 1;
    if (sql[at] == quote || (backslash_escapes && sql[at] == '\\')) ++at;
  }
  throw ConfigError(fmt::format("the SQL has a {} that is not closed. Add the closing quote.", quote));
}

/// A string that follows an E'' string on a later line continues it, backslash escapes included.
std::size_t end_of_escape_string(std::string_view sql, std::size_t at) {
  while (true) {
    const std::size_t end = end_of_quotes(sql, at, true);
    at = std::min(sql.find_first_not_of(kSqlSpace, end), sql.size());
    while (sql.substr(at).starts_with("--")) {
      at = std::min(sql.find_first_not_of(kSqlSpace, end_of_line_comment(sql, at)), sql.size());
    }
    if (sql_byte(sql, at) != '\'' || end_of_line_comment(sql.substr(0, at), end) == at) return end;
  }
}

std::size_t end_of_dollar(std::string_view sql, std::size_t at) {
  std::size_t tag_end = at + 1;
  if (is_sql_digit(sql_byte(sql, tag_end))) {
    throw ConfigError("the SQL has a numbered parameter, such as $1. Name it instead, as in :id.");
  }
  while (sql_byte(sql, tag_end) != '$' && continues_sql_word(sql_byte(sql, tag_end))) ++tag_end;
  if (sql_byte(sql, tag_end) != '$') return at + 1;
  const std::string_view tag = sql.substr(at, tag_end + 1 - at);
  const std::size_t close = sql.find(tag, tag_end + 1);
  if (close == std::string_view::npos) {
    throw ConfigError("the SQL has a dollar-quoted string that is not closed. Repeat its opening tag at its end.");
  }
  return close + tag.size();
}

}  // namespace

bool continues_sql_word(char letter) {
  return starts_sql_word(letter) || is_sql_digit(letter) || letter == '$';
}

SqlToken first_sql_token(std::string_view sql) {
  using enum SqlToken::Kind;
  const auto token = [&](SqlToken::Kind kind, std::size_t end) { return SqlToken{kind, sql.substr(0, end)}; };
  const char first = sql.front();
  if (kSqlSpace.find(first) != std::string_view::npos) return token(blank, 1);
  if (sql.starts_with("--")) return token(blank, end_of_line_comment(sql, 0));
  if (sql.starts_with("/*")) return token(blank, end_of_block_comment(sql, 0, true));
  if (sql.starts_with("::")) return token(other, 2);
  if (sql.starts_with(":\"")) return token(parameter, end_of_quotes(sql, 1, false));
  if (first == ':' && starts_sql_word(sql_byte(sql, 1))) return token(parameter, end_of_word(sql, 1));
  if (sql.starts_with("E'") || sql.starts_with("e'")) return token(other, end_of_escape_string(sql, 1));
  // The prefixes of U&'', B'', X'' and N'' do not change where the string ends.
  if (first == '\'' || first == '"') return token(other, end_of_quotes(sql, 0, false));
  if (first == '$') return token(other, end_of_dollar(sql, 0));
  return token(other, starts_sql_word(first) ? end_of_word(sql, 0) : 1);
}

SqlToken first_mysql_token(std::string_view sql, bool backslash_escapes) {
  using enum SqlToken::Kind;
  const auto token = [&](SqlToken::Kind kind, std::size_t end) { return SqlToken{kind, sql.substr(0, end)}; };
  const char first = sql.front();
  if (kSqlSpace.find(first) != std::string_view::npos) return token(blank, 1);
  if (first == '#' || (sql.starts_with("--") && static_cast<unsigned char>(sql_byte(sql, 2)) <= ' ')) {
    return token(blank, sql.find('\n'));
  }
  if (sql.starts_with("/*!") || sql.starts_with("/*M!")) {
    return token(blank, sql.find_first_not_of("0123456789", sql.find('!') + 1));
  }
  if (sql.starts_with("/*")) return token(blank, end_of_block_comment(sql, 0, false));
  if (sql.starts_with(":\"") || sql.starts_with(":`")) return token(parameter, end_of_quotes(sql, 1, false));
  if (first == ':' && starts_sql_word(sql_byte(sql, 1))) return token(parameter, end_of_word(sql, 1));
  if (first == '\'' || first == '"') return token(other, end_of_quotes(sql, 0, backslash_escapes));
  if (first == '`') return token(other, end_of_quotes(sql, 0, false));
  return token(other, continues_sql_word(first) ? end_of_word(sql, 0) : 1);
}

std::string without_quotes(std::string_view token) {
  std::string text;
  for (std::size_t i = 1; i + 1 < token.size(); i += token[i] == token.front() ? 2U : 1U) text += token[i];
  return text;
}

}  // namespace freshet::db
