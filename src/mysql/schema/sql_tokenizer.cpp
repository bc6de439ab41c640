#include "mysql/schema/sql_tokenizer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "db/sql_lexer.h"

namespace freshet::mysql {

SqlTokenizer::SqlTokenizer(std::string_view sql, bool backslash_escapes)
    : rest_(sql), backslash_escapes_(backslash_escapes) {
  next();
}

std::string_view SqlTokenizer::next() {
  const std::string_view taken = std::exchange(word_, {});
  try {
    while (word_.empty() && !rest_.empty()) {
      // The end of a comment that is code.
      const db::SqlToken token = rest_.starts_with("*/") && !rest_.starts_with("*/*")
                                     ? db::SqlToken{db::SqlToken::Kind::blank, rest_.substr(0, 2)}
                                     : db::first_mysql_token(rest_, backslash_escapes_);
      rest_.remove_prefix(token.text.size());
      if (token.kind != db::SqlToken::Kind::blank) word_ = token.text;
    }
  } catch (const ConfigError&) {
    throw FormatError("a statement has a quote or a comment that is not closed");
  }
  return taken;
}

bool SqlTokenizer::at(std::string_view keyword) const {
  return std::ranges::equal(word_, keyword, [](char written, char wanted) {
    return (written >= 'A' && written <= 'Z' ? written - 'A' + 'a' : written) == wanted;
  });
}

bool SqlTokenizer::at_any(std::initializer_list<std::string_view> keywords) const {
  return std::ranges::any_of(keywords, [this](std::string_view keyword) { return at(keyword); });
}

bool SqlTokenizer::take(std::string_view keyword) {
  return take_any({keyword});
}

bool SqlTokenizer::take_any(std::initializer_list<std::string_view> keywords) {
  if (!at_any(keywords)) return false;
  next();
  return true;
}

bool SqlTokenizer::skip_past(std::string_view keyword) {
  while (!done() && !at(keyword)) skip_term();
  return take(keyword);
}

std::string_view SqlTokenizer::skip_term() {
  const std::string_view first = word_;
  std::string_view last;
  std::size_t depth = 0;
  do {
    if (at("(")) ++depth;
    if (at(")") && depth > 0) --depth;
    last = next();
  } while (depth > 0 && !done());
  return {first.begin(), last.end()};
}

std::optional<std::string> SqlTokenizer::identifier() {
  if (done()) return std::nullopt;
  // Double quotes hold an identifier under ANSI_QUOTES. Otherwise no string stands where one is looked for.
  if (word_.front() == '`' || word_.front() == '"') return db::without_quotes(next());
  if (!db::continues_sql_word(word_.front())) return std::nullopt;
  return std::string(next());
}

std::optional<TableName> SqlTokenizer::table(std::string_view default_schema) {
  std::optional<std::string> first = identifier();
  if (!first) return std::nullopt;
  std::optional<std::string> second = take(".") ? identifier() : std::nullopt;
  if (!second) return TableName{std::string(default_schema), std::move(*first)};
  return TableName{std::move(*first), std::move(*second)};
}

}  // namespace freshet::mysql
