#include "mysql/analysis/lexer.h"

#include <algorithm>

#include "base/text.h"
#include "db/sql_lexer.h"

namespace freshet::mysql::analysis {
namespace {

class Lexer {
 public:
  Lexer(std::string_view sql, const Syntax& syntax) : sql_(sql), syntax_(syntax) {}

  Tokens run() && {
    while (at_ < sql_.size()) {
      if (!skip_blank()) read_token();
    }
    if (in_comment_ || !open_.empty()) throw Unclear("has a comment or a parenthesis that is not closed");
    tokens_.emplace_back();
    return std::move(tokens_);
  }

 private:
  char byte(std::size_t place) const { return place < sql_.size() ? sql_[place] : '\0'; }
  bool is_digit(std::size_t place) const { return byte(place) >= '0' && byte(place) <= '9'; }
  bool is_space(std::size_t place) const { return byte(place) == ' ' || (byte(place) >= '\t' && byte(place) <= '\r'); }
  bool has(std::string_view text) const { return sql_.substr(at_).starts_with(text); }

  std::size_t end_of_digits(std::size_t place) const {
    while (is_digit(place)) ++place;
    return place;
  }

  std::size_t end_of_word(std::size_t place) const {
    while (db::continues_sql_word(byte(place))) ++place;
    return place;
  }

  /// `place` itself, if there is none.
  std::size_t end_of_exponent(std::size_t place) const {
    if (byte(place) != 'e' && byte(place) != 'E') return place;
    const std::size_t digits = place + (byte(place + 1) == '+' || byte(place + 1) == '-' ? 2 : 1);
    return is_digit(digits) ? end_of_digits(digits) : place;
  }

  std::size_t end_of_quotes(std::size_t place) const {
    const char quote = byte(place);
    const bool escapes = syntax_.backslash_escapes && !quotes_name(quote);
    for (++place; place < sql_.size(); ++place) {
      if (sql_[place] == quote && byte(place + 1) != quote) return place + 1;
      if (sql_[place] == quote || (escapes && sql_[place] == '\\')) ++place;
    }
    throw Unclear("has a quote that is not closed");
  }

  bool quotes_name(char quote) const { return quote == '`' || (quote == '"' && syntax_.ansi_quotes); }

  bool skip_blank() {
    const auto after_dashes = static_cast<unsigned char>(byte(at_ + 2));
    if (is_space(at_)) {
      ++at_;
    } else if (has("#") || (has("--") && (after_dashes <= ' ' || after_dashes == 0x7f))) {
      at_ = std::min(sql_.find('\n', at_), sql_.size());
    } else if (in_comment_ && has("*/")) {
      in_comment_ = false;
      at_ += 2;
    } else if (has("/*")) {
      open_comment();
    } else {
      return false;
    }
    return true;
  }

  void open_comment() {
    const bool is_mariadbs = syntax_.flavour == Flavour::mariadb && has("/*M!");
    const bool may_be_code = is_mariadbs || has("/*!");
    const std::size_t end = sql_.find("*/", at_ + 2);
    if (end == std::string_view::npos) throw Unclear("has a comment that is not closed");
    if (in_comment_ || (may_be_code && sql_.substr(at_ + 2, end - at_ - 1).find("/*") != std::string_view::npos))
      throw Unclear("has a comment inside an executable comment");
    at_ += is_mariadbs ? 4 : 3;
    in_comment_ = may_be_code && take_version(is_mariadbs);
    if (!in_comment_) at_ = end + 2;
  }

  /// Returns whether this server runs the comment.
  bool take_version(bool is_mariadbs) {
    const bool on_mariadb = syntax_.flavour == Flavour::mariadb;
    const std::size_t digits = end_of_digits(at_) - at_;
    if (digits < 5) return true;
    const std::size_t size = digits > 5 && (on_mariadb || (syntax_.version >= 80034 && is_space(at_ + 6))) ? 6 : 5;
    const unsigned long wanted = parse_integer<unsigned long>(sql_.substr(at_, size)).value();
    at_ += size;
    const bool is_mysqls = wanted >= 50700 && wanted <= 99999 && !is_mariadbs;
    return wanted <= syntax_.version && !(on_mariadb && is_mysqls);
  }

  Token& add(Token::Kind kind, std::size_t end) {
    Token& token = tokens_.emplace_back(Token{.kind = kind, .text = std::string(sql_.substr(at_, end - at_))});
    at_ = last_end_ = end;
    return token;
  }

  void read_token() {
    const char first = sql_[at_];
    const bool is_joined = !tokens_.empty() && last_end_ == at_;
    if (first == '\'' || first == '"' || first == '`') {
      Token& token = add(quotes_name(first) ? Token::Kind::name : Token::Kind::string, end_of_quotes(at_));
      token.text = db::without_quotes(token.text);
    } else if (first == '@') {
      read_variable();
    } else if (first == '?') {
      add(Token::Kind::parameter, at_ + 1);
    } else if (is_joined && tokens_.back().key == "." && db::continues_sql_word(first)) {
      add(Token::Kind::name, end_of_word(at_));
    } else if (is_digit(at_) || (first == '.' && is_digit(at_ + 1) && !(is_joined && tokens_.back().is_identifier()))) {
      read_number();
    } else if (db::continues_sql_word(first)) {
      read_word();
    } else {
      read_symbol();
    }
  }

  void read_variable() {
    std::size_t end = at_ + (has("@@") ? 2 : 1);
    if (byte(end) == '\'' || byte(end) == '"' || byte(end) == '`') end = end_of_quotes(end);
    while (db::continues_sql_word(byte(end)) || byte(end) == '.') ++end;
    add(Token::Kind::variable, end);
  }

  void read_number() {
    std::size_t end = end_of_digits(at_);
    if (byte(end) == '.') {
      end = end_of_digits(end + 1);
      if ((byte(end) == 'e' || byte(end) == 'E') && end_of_exponent(end) == end)
        throw Unclear("has a number with an empty exponent");
    } else if (end_of_exponent(end) == end && db::continues_sql_word(byte(end))) {
      const std::string_view word = sql_.substr(at_, end_of_word(at_) - at_);
      const std::string_view digits = has("0x") ? "0123456789abcdefABCDEF" : has("0b") ? "01" : "";
      const bool is_number = word.size() > 2 && word.find_first_not_of(digits, 2) == std::string_view::npos;
      add(is_number ? Token::Kind::number : Token::Kind::name, at_ + word.size());
      return;
    }
    add(Token::Kind::number, end_of_exponent(end));
  }

  void read_word() {
    const std::size_t end = end_of_word(at_);
    if (end == at_ + 1 && byte(end) == '\'' && std::string_view("nNxXbB").find(sql_[at_]) != std::string_view::npos) {
      add(Token::Kind::string, end_of_quotes(end));
    } else if (byte(end) == '.' && db::continues_sql_word(byte(end + 1))) {
      add(Token::Kind::name, end);
    } else {
      Token& token = add(Token::Kind::word, end);
      token.key = token.text;
      for (char& letter : token.key) {
        if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
      }
    }
  }

  void read_symbol() {
    // One is MariaDB's \N, and the other quotes a name under its MSSQL mode.
    if (has("\\") || has("[")) throw Unclear("has a backslash or a square bracket outside quotes");
    std::size_t size = 1;
    for (const std::string_view symbol : {"<=>", "->>", "<=", ">=", "<>", "!=", "<<", ">>", "&&", "||", ":=", "->"}) {
      if (has(symbol)) size = std::max(size, symbol.size());
    }
    Token& token = add(Token::Kind::symbol, at_ + size);
    token.key = token.text;
    if (token.key == "(") open_.push_back(tokens_.size() - 1);
    if (token.key == ")") close_parenthesis();
  }

  void close_parenthesis() {
    if (open_.empty()) throw Unclear("closes a parenthesis that is not open");
    Token& opener = tokens_[open_.back()];
    const Token& first = tokens_[open_.back() + 1];
    open_.pop_back();
    opener.closer = tokens_.size() - 1;
    opener.opens_query =
        is_listed(first.key, "select with values table") ||
        (first.opens_query && is_listed(tokens_[first.closer + 1].key, ") union except intersect order limit"));
  }

  std::string_view sql_;
  const Syntax& syntax_;
  std::size_t at_ = 0;
  std::size_t last_end_ = 0;
  bool in_comment_ = false;
  std::vector<std::size_t> open_;
  Tokens tokens_;
};

}  // namespace

Syntax Syntax::under(std::string_view sql_mode) const {
  const std::vector<std::string_view> modes = split(sql_mode, ',');
  const auto has = [&modes](std::string_view mode) { return std::ranges::count(modes, mode) > 0; };
  return {flavour, version, has("ANSI_QUOTES"), has("PIPES_AS_CONCAT"), !has("NO_BACKSLASH_ESCAPES"), has("ORACLE")};
}

Tokens tokenize(std::string_view sql, const Syntax& syntax) {
  return Lexer(sql, syntax).run();
}

}  // namespace freshet::mysql::analysis
