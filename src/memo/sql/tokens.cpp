#include "memo/sql/tokens.h"

#include <algorithm>

#include "base/text.h"
#include "db/sql_lexer.h"
#include "memo/untracked.h"

namespace freshet::memo {
namespace {

constexpr std::size_t kHeaviestQuery = std::size_t{16} << 20U;
constexpr std::string_view kDigits = "0123456789";

[[noreturn]] void refuse_text(const std::string& reason) {
  throw Untracked(Untracked::Cause::statement, reason);
}

bool has_digit_at(std::string_view text, std::size_t place) {
  return place < text.size() && kDigits.find(text[place]) != std::string_view::npos;
}

std::size_t end_of_digits(std::string_view text, std::size_t from) {
  return std::min(text.find_first_not_of(kDigits, from), text.size());
}

std::size_t length_of_number(std::string_view text) {
  std::size_t end = end_of_digits(text, 0);
  if (text.substr(end).starts_with('.')) end = end_of_digits(text, end + 1);
  if (!text.substr(end).starts_with('e') && !text.substr(end).starts_with('E')) return end;
  const bool is_signed = text.substr(end + 1).starts_with('-') || text.substr(end + 1).starts_with('+');
  const std::size_t exponent = end + (is_signed ? 2 : 1);
  return has_digit_at(text, exponent) ? end_of_digits(text, exponent) : end;
}

class Tokenizer {
 public:
  Tokenizer(std::span<const std::string> parameters, const Syntax& syntax) : parameters_(parameters), syntax_(syntax) {}

  std::vector<Token> run(std::string_view sql) && {
    for (bool spaced = false; !sql.empty();) {
      std::optional<Token> token = parameter_or_number(sql, spaced);
      const db::SqlToken other = token ? db::SqlToken() : first_token(sql);
      if (!token && other.kind != db::SqlToken::Kind::blank) token = classify(other.text);
      sql.remove_prefix(token ? token->text.size() : other.text.size());
      if (token) token->spaced = spaced;
      spaced = !token;
      if (!token) continue;
      // One parameter can be used any number of times.
      weight_ += sizeof(Token) + (token->value ? token->value->size() : 0);
      if (weight_ > kHeaviestQuery)
        throw Untracked(Untracked::Cause::limit,
                        fmt::format("its words and values take over {}.", format_bytes(kHeaviestQuery)));
      add(std::move(*token));
    }
    while (!tokens_.empty() && tokens_.back().is(";")) tokens_.pop_back();
    return std::move(tokens_);
  }

 private:
  bool on_mysql() const { return syntax_.dialect == db::Dialect::mysql; }

  db::SqlToken first_token(std::string_view sql) const {
    // An application has no named parameters.
    if (sql.starts_with(':') && !sql.starts_with("::")) return {.text = sql.substr(0, 1)};
    if (!on_mysql()) return db::first_sql_token(sql);
    if (sql.starts_with("/*!") || sql.starts_with("/*M!")) refuse_text("it has code in a /*! comment. Write it out.");
    const bool is_name = syntax_.ansi_quotes && sql.starts_with('"');
    return db::first_mysql_token(sql, syntax_.backslash_escapes && !is_name);
  }

  Token parameter(std::string_view text, std::size_t number) const {
    if (number == 0 || number > parameters_.size())
      refuse_text(
          fmt::format("it has the parameter {}, but {} came with it.", number, counted(parameters_.size(), "value")));
    return {.kind = Token::Kind::parameter, .text = text, .value = parameters_[number - 1]};
  }

  std::optional<Token> parameter_or_number(std::string_view sql, bool spaced) {
    if (on_mysql() && sql.starts_with('?')) return parameter(sql.substr(0, 1), ++question_marks_);
    if (!on_mysql() && sql.starts_with('$') && has_digit_at(sql, 1)) {
      const std::string_view text = sql.substr(0, end_of_digits(sql, 1));
      return parameter(text, parse_integer<std::size_t>(text.substr(1)).value_or(0));
    }
    const bool follows_name =
        !spaced && !tokens_.empty() && (tokens_.back().kind <= Token::Kind::name || tokens_.back().is("."));
    if (follows_name || (!has_digit_at(sql, 0) && !(sql.starts_with('.') && has_digit_at(sql, 1)))) return std::nullopt;
    const std::size_t length = length_of_number(sql);
    if (length == sql.size() || !db::continues_sql_word(sql[length]))
      return Token{
          .kind = Token::Kind::number, .text = sql.substr(0, length), .value = std::string(sql.substr(0, length))};
    // Such as 0x1F, or on MySQL a name.
    const auto* const end = std::find_if_not(sql.begin() + length, sql.end(), db::continues_sql_word);
    return Token{.kind = Token::Kind::name, .text = {sql.begin(), end}};
  }

  Token classify(std::string_view text) const {
    const char first = text.front();
    if (first == '\'' || (first == '"' && on_mysql() && !syntax_.ansi_quotes)) {
      const bool escapes = on_mysql() && syntax_.backslash_escapes && text.find('\\') != std::string_view::npos;
      return {.kind = Token::Kind::string,
              .text = text,
              .value = escapes ? std::nullopt : std::optional(db::without_quotes(text))};
    }
    if (first == '"' || first == '`') return {.kind = Token::Kind::name, .text = text};
    if (!on_mysql() && text.size() > 1 && (first == '$' || text[1] == '\''))
      return {.kind = Token::Kind::string, .text = text};
    if (db::continues_sql_word(first)) return {.kind = Token::Kind::word, .text = text, .value = lower_case(text)};
    return {.text = text};
  }

  /// DATE '2020-01-01' becomes '2020-01-01'::date.
  void add_typed(Token literal) {
    Token type = std::exchange(tokens_.back(), std::move(literal));
    tokens_.back().spaced = true;
    tokens_.insert(tokens_.end(), {Token{.text = "::"}, std::move(type)});
  }

  void add(Token token) {
    Token* const last = tokens_.empty() ? nullptr : &tokens_.back();
    const bool touches = last != nullptr && !token.spaced;
    const bool has_prefix = touches && token.kind == Token::Kind::string && last->kind == Token::Kind::word &&
                            (last->is_one_of("b n x") || (on_mysql() && last->text.starts_with('_')));
    const bool has_sign = touches && token.kind == Token::Kind::number && last->is("-") && tokens_.size() > 1 &&
                          tokens_[tokens_.size() - 2].is_one_of("= ( , [");
    // On MySQL the word may be a column, and the string its alias.
    const bool is_typed = token.kind == Token::Kind::string && tokens_.size() > 1 &&
                          !tokens_[tokens_.size() - 2].is(".") &&
                          last->is_one_of("date time timestamp timestamptz uuid");
    if (is_typed && !on_mysql()) return add_typed(std::move(token));
    if (!has_prefix && !has_sign) return tokens_.push_back(std::move(token));
    const std::string_view text(last->text.begin(), token.text.end());
    *last = {token.kind, text, last->spaced, has_sign ? std::optional(std::string(text)) : std::nullopt};
  }

  std::span<const std::string> parameters_;
  Syntax syntax_;
  std::size_t question_marks_ = 0;
  std::size_t weight_ = 0;
  std::vector<Token> tokens_;
};

/// Takes one from the front of `rest`, which has no braces around it. Returns false if it is not plain to see.
bool take_array_item(std::string_view& rest, std::vector<std::string>& items) {
  if (!rest.starts_with('"')) {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(item.size());
    if (upper_case(item) != "NULL") items.emplace_back(item);
    return !item.empty() && item.find_first_of("{}\"\\ \t\n\r\v\f") == std::string_view::npos;
  }
  std::string& item = items.emplace_back();
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == '"') {
      rest.remove_prefix(at + 1);
      return true;
    }
    if (rest[at] == '\\' && at + 1 < rest.size()) ++at;
    item += rest[at];
  }
  return false;
}

}  // namespace

bool Token::is_one_of(std::string_view words) const {
  if (kind != Kind::word && kind != Kind::symbol) return false;
  return is_listed(value ? std::string_view(*value) : text, words);
}

std::vector<Token> tokenize(std::string_view sql, std::span<const std::string> parameters, const Syntax& syntax) try {
  return Tokenizer(parameters, syntax).run(sql);
} catch (const ConfigError& error) {
  refuse_text(error.what());
}

std::optional<std::vector<std::string>> array_items(std::string_view text, std::size_t most) {
  if (!text.starts_with('{') || !text.ends_with('}')) return std::nullopt;
  std::vector<std::string> items;
  for (std::string_view rest = text.substr(1, text.size() - 2); !rest.empty();) {
    if (items.size() == most || !take_array_item(rest, items) || (!rest.empty() && !rest.starts_with(',')))
      return std::nullopt;
    if (!rest.empty()) rest.remove_prefix(1);
  }
  return items;
}

}  // namespace freshet::memo
