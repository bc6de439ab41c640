#include "db/sql_template.h"

#include <fmt/core.h>

#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "db/sql_lexer.h"

namespace freshet::db {
namespace {

SqlToken first_template_token(std::string_view sql, Dialect dialect) {
  if (dialect == Dialect::postgres) return first_sql_token(sql);
  if (sql.front() == '?') throw ConfigError("the SQL has a ? parameter. Name it instead, as in :id.");
  return first_mysql_token(sql);
}

/// The one statement in `sql`, without its semicolon and whatever follows that.
std::string_view only_statement(std::string_view sql, Dialect dialect) {
  if (sql.size() > SqlTemplate::kMaxBytes) {
    throw ConfigError(fmt::format("the SQL is over {} bytes long. Move it into a view.", SqlTemplate::kMaxBytes));
  }
  if (sql.find('\0') != std::string_view::npos) throw ConfigError("the SQL holds a NUL byte. Remove it.");
  std::size_t end = sql.size();
  bool empty = true;
  for (std::size_t at = 0; at < sql.size();) {
    const SqlToken token = first_template_token(sql.substr(at), dialect);
    if (token.text == ";") {
      end = std::min(end, at);
    } else if (token.kind != SqlToken::Kind::blank) {
      if (at > end) throw ConfigError("the SQL goes on after a semicolon. Write one statement.");
      empty = false;
    }
    at += token.text.size();
  }
  if (empty) throw ConfigError("the SQL is empty. Write a statement, or remove the setting.");
  return trim(sql.substr(0, end));
}

bool ends_an_operand(const SqlToken& token) {
  if (token.kind == SqlToken::Kind::blank) return false;
  const char last = token.text.back();
  return continues_sql_word(last) || last == ')' || last == ']' || last == '"' || last == '\'';
}

std::string parameter_name(std::string_view token) {
  if (continues_sql_word(token[1])) return std::string(token.substr(1));
  std::string name = without_quotes(token.substr(1));
  if (name.empty()) throw ConfigError(R"(the SQL has a parameter with no name, :"". Put a column's name in it.)");
  return name;
}

}  // namespace

std::string sql_identifier(std::string_view name, Dialect dialect) {
  const char quote = dialect == Dialect::mysql ? '`' : '"';
  std::string result(1, quote);
  for (const char byte : name) result.append(byte == quote ? 2 : 1, byte);
  return result + quote;
}

std::string sql_parameter(std::string_view name) {
  const bool is_plain = name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") ==
                            std::string_view::npos &&
                        name.find_first_not_of("0123456789") == 0;
  return ":" + (is_plain ? std::string(name) : sql_identifier(name, Dialect::postgres));
}

SqlTemplate::SqlTemplate(std::string_view text, Dialect dialect) : text_(only_statement(text, dialect)), pieces_(1) {
  std::unordered_map<std::string, std::size_t> indexes;
  int open_brackets = 0;
  SqlToken previous{.kind = SqlToken::Kind::blank};
  for (std::string_view rest = text_; !rest.empty(); rest.remove_prefix(previous.text.size())) {
    SqlToken token = first_template_token(rest, dialect);
    if (token.kind == SqlToken::Kind::parameter && open_brackets > 0 && ends_an_operand(previous)) {
      token = {.kind = SqlToken::Kind::other, .text = rest.substr(0, 1)};
    }
    if (token.text == "[") ++open_brackets;
    if (token.text == "]") --open_brackets;
    if (token.kind == SqlToken::Kind::parameter) {
      const auto [entry, is_new] = indexes.try_emplace(parameter_name(token.text), parameters_.size());
      if (is_new) parameters_.push_back(entry->first);
      uses_.push_back(entry->second);
      pieces_.emplace_back();
    } else {
      pieces_.back() += token.text;
    }
    previous = token;
  }
}

std::string SqlTemplate::render(const std::function<std::string(std::size_t)>& spell) const {
  std::string sql;
  const auto append = [&](const std::string& next) {
    // Without a space, `limit:n` would become the one identifier `limit$1`.
    if (!sql.empty() && !next.empty() && continues_sql_word(sql.back()) && continues_sql_word(next.front())) sql += ' ';
    sql += next;
  };
  for (std::size_t i = 0; i < pieces_.size(); ++i) {
    append(pieces_[i]);
    if (i < uses_.size()) append(spell(uses_[i]));
  }
  return sql;
}

}  // namespace freshet::db
