#include "memo/sql/statement.h"

#include <algorithm>

#include "base/text.h"
#include "memo/untracked.h"
#include "model/key_pattern.h"

namespace freshet::memo {
namespace {

/// A string after any other word is part of a typed literal, or an alias.
constexpr std::string_view kWordsBeforeAValue =
    "select like ilike rlike regexp and or xor not when then else case between symmetric where on having by from to "
    "for "
    "zone binary distinct all in both leading trailing placing similar div mod";

/// The whole numbers in their brackets are a part of a type, or of an expression that an index may have.
constexpr std::string_view kNamesWithSizes =
    "varchar char character nchar varying binary bit numeric decimal dec float double vector timestamp timestamptz "
    "time "
    "timetz datetime interval second now current_timestamp current_time localtime localtimestamp substr substring mid "
    "left right";

/// PostgreSQL reads these as the time at which it does so.
bool may_name_the_present(std::string_view text) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
  const std::string lower = lower_case(text);
  for (std::size_t at = 0; (at = lower.find_first_of(kLetters, at)) != std::string::npos;) {
    const std::string_view word = std::string_view(lower).substr(at, lower.find_first_not_of(kLetters, at) - at);
    if (word == "now" || word == "today" || word == "tomorrow" || word == "yesterday") return true;
    at += word.size();
  }
  return false;
}

bool is_whole_number(const Token& token) {
  return token.kind == Token::Kind::number && model::has_integer_shape(token.text);
}

[[noreturn]] void refuse_statement(const std::string& reason) {
  throw Untracked(Untracked::Cause::statement, reason);
}

}  // namespace

class Statement::Reader {
 public:
  Reader(Statement& statement, std::vector<Token> tokens, db::Dialect dialect)
      : statement_(statement), tokens_(std::move(tokens)), on_mysql_(dialect == db::Dialect::mysql) {}

  void run() {
    if (!at(0).is_one_of("select with values table (")) refuse_statement("it is no SELECT.");
    for (; next_ < tokens_.size(); ++next_) {
      if (at(0).spaced && next_ > 0) out() += ' ';
      if (at(0).is_constant()) {
        take_constant();
      } else if (!take_list() && !take_any() && !take_constants_in_brackets()) {
        take_other();
      }
    }
  }

 private:
  struct Bracket {
    bool has_sizes = false;
    bool has_ordinals = false;     ///< As in ORDER BY 2.
    bool is_compared_row = false;  ///< As the second in (a, b) = (1, 2).
    std::size_t open_cases = 0;
  };

  /// Constants with commas between them, each with the same cast or none.
  struct List {
    std::vector<const Token*> items;
    std::string cast;
    std::ptrdiff_t end = 0;
  };

  const Token& at(std::ptrdiff_t offset) const {
    static const Token none;
    const std::ptrdiff_t place = static_cast<std::ptrdiff_t>(next_) + offset;
    return place < 0 || place >= std::ssize(tokens_) ? none : tokens_[static_cast<std::size_t>(place)];
  }

  std::string& out() { return statement_.pieces_.back(); }

  /// The cast to a type of one word that begins at `offset`, which it moves past that.
  std::string read_cast(std::ptrdiff_t& offset) const {
    if (!at(offset).is("::") || at(offset + 1).kind != Token::Kind::word) return {};
    offset += 2;
    return "::" + at(offset - 1).value.value();
  }

  bool read_array_brackets(std::ptrdiff_t& offset) const {
    if (!at(offset).is("[") || !at(offset + 1).is("]")) return false;
    offset += 2;
    return true;
  }

  std::optional<List> read_list(std::ptrdiff_t offset, std::string_view close) const {
    List list;
    for (bool is_first = true; is_first ? !at(offset).is(close) : at(offset).is(","); is_first = false) {
      if (!is_first) ++offset;
      const Token& item = at(offset++);
      if (!item.is_constant() && !item.is("null")) return std::nullopt;
      const std::string cast = read_cast(offset);
      if (item.is("null")) continue;
      if (!list.items.empty() && cast != list.cast) return std::nullopt;
      list.cast = cast;
      list.items.push_back(&item);
    }
    list.end = offset;
    return at(offset).is(close) ? std::optional(std::move(list)) : std::nullopt;
  }

  bool is_the_present(const Token& token) const {
    return !on_mysql_ && token.kind != Token::Kind::number &&
           may_name_the_present(token.value.value_or(std::string(token.text)));
  }

  std::string constant_for(const Token& token) {
    if (on_mysql_) return fmt::format(":c{}", constants_++);
    if (is_the_present(token)) return "'now'";
    if (token.kind != Token::Kind::number) return "null";
    // Its type can choose among functions of one name.
    if (parse_integer<std::int32_t>(token.text)) return "null::int4";
    return parse_integer<std::int64_t>(token.text) ? "null::int8" : "null::numeric";
  }

  /// Adds what stands for `list`, without its cast.
  void add(const List& list, bool may_anchor) {
    const auto present = std::ranges::find_if(list.items, [this](const Token* item) { return is_the_present(*item); });
    const bool is_cast = !list.cast.empty();
    // A cast would round a fraction.
    const auto is_plain = [is_cast](const Token* item) {
      return item->value && (!is_cast || item->kind != Token::Kind::number || is_whole_number(*item));
    };
    // MySQL compares a list of numbers and strings as doubles.
    const auto numbers = std::ranges::count(list.items, Token::Kind::number, &Token::kind);
    const bool is_mixed = on_mysql_ && numbers > 0 && numbers < std::ssize(list.items);
    const Token nothing{.kind = Token::Kind::parameter};
    Argument argument{.may_name_the_present = present != list.items.end(),
                      .constant = constant_for(present != list.items.end() ? **present
                                               : list.items.empty()        ? nothing
                                                                           : *list.items.front())};
    if (!may_anchor || is_mixed || !std::ranges::all_of(list.items, is_plain) ||
        statement_.arguments_.size() == model::kMostAnchors) {
      out() += " " + argument.constant + " ";
      return;
    }
    for (const Token* item : list.items) {
      argument.values.push_back(item->value.value());
      argument.may_be_number = argument.may_be_number || (on_mysql_ && item->kind != Token::Kind::string);
    }
    statement_.arguments_.push_back(std::move(argument));
    out() += ' ';
    statement_.pieces_.emplace_back(" ");
  }

  void add_membership(const List& list, bool may_anchor, std::ptrdiff_t last) {
    out() += " in (";
    add(list, may_anchor);
    out() += list.cast + ")";
    next_ += static_cast<std::size_t>(last);
  }

  /// IN (1, 2)
  bool take_list() {
    const std::optional<List> list = at(0).is("in") && at(1).is("(") ? read_list(2, ")") : std::nullopt;
    if (list) add_membership(*list, !at(-1).is("not"), list->end);
    return list.has_value();
  }

  bool is_equals(std::ptrdiff_t offset) const {
    constexpr std::string_view kOperators = "+ - * / < > = ~ ! @ # % ^ & | ? :";
    return at(offset).is("=") && (at(offset).spaced || !at(offset - 1).is_one_of(kOperators)) &&
           (at(offset + 1).spaced || !at(offset + 1).is_one_of(kOperators));
  }

  /// = ANY($1), = ANY(ARRAY[1, 2])
  bool take_any() {
    if (on_mysql_ || !is_equals(0) || !at(1).is_one_of("any some") || !at(2).is("(")) return false;
    std::optional<List> list = at(3).is("array") && at(4).is("[") ? read_list(5, "]") : std::nullopt;
    std::vector<Token> items;
    if (const auto texts =
            at(3).is_constant() ? array_items(at(3).value.value_or(""), kMostStampsOfAQuery) : std::nullopt) {
      for (const std::string& text : *texts) items.push_back({.kind = Token::Kind::parameter, .value = text});
      list = {.end = 3};
      for (const Token& item : items) list->items.push_back(&item);
    }
    if (!list) return false;
    std::ptrdiff_t end = list->end + 1;
    if (const std::string cast = read_cast(end); !cast.empty()) {
      if (!read_array_brackets(end) || (!list->cast.empty() && list->cast != cast)) return false;
      list->cast = cast;
    }
    if (!at(end).is(")")) return false;
    add_membership(*list, true, end);
    return true;
  }

  /// ARRAY[1, 2] and IN ((1, 2), (3, 4)) are one shape at any length.
  bool take_constants_in_brackets() {
    if (const std::optional<List> list = at(0).is("[") && at(-1).is("array") ? read_list(1, "]") : std::nullopt) {
      out() += '[';
      if (!list->items.empty()) add(*list, false);
      out() += list->cast + "]";
      next_ += static_cast<std::size_t>(list->end);
      return true;
    }
    if (!at(0).is(",") || !at(-1).is(")") || !in_rows_) return false;
    std::ptrdiff_t end = 2;
    while ((at(end).is_constant() && !is_the_present(at(end))) || at(end).is(",")) ++end;
    if (!at(1).is("(") || !at(end).is(")") || in_rows_ != brackets_.size()) return false;
    next_ += static_cast<std::size_t>(end);
    return true;
  }

  /// Whether the constant that is next is something else than a value to the database, or to the derivation.
  bool is_syntax() const {
    const Token& before = at(-1);
    if (at(0).kind == Token::Kind::parameter) return false;
    if (before.is(">") && !before.spaced && at(-2).is_one_of("- > #")) return true;
    if (at(0).kind == Token::Kind::string)
      return before.kind <= Token::Kind::name && !before.is_one_of(kWordsBeforeAValue);
    const Bracket& bracket = brackets_.back();
    return is_whole_number(at(0)) && (bracket.has_sizes || (bracket.has_ordinals && before.is_one_of("by , (")));
  }

  void take_constant() {
    if (is_syntax()) {
      out() += at(0).text;
      return;
    }
    if (at(-1).is_one_of("limit offset first next")) {
      out() += " 1 ";
      return;
    }
    List list{.items = {&at(0)}, .end = 1};
    list.cast = read_cast(list.end);
    const auto is_edge = [](const Token& token) {
      return token.text.empty() || token.kind == Token::Kind::word || token.is_one_of("( ) ,");
    };
    const bool is_enclosed = at(-1).is("(") && at(list.end).is(")");
    const std::ptrdiff_t before = is_enclosed ? -2 : -1;
    const std::ptrdiff_t after = list.end + (is_enclosed ? 1 : 0);
    const bool is_in_cast = !on_mysql_ && at(-1).is("(") && at(-2).is("cast") && at(list.end).is("as");
    if (is_in_cast) list.cast = "as";
    const bool is_field = brackets_.back().is_compared_row && at(-1).is_one_of("( ,") && at(list.end).is_one_of(", )");
    const bool is_compared = (is_equals(before) && is_edge(at(after))) || (is_equals(after) && is_edge(at(before))) ||
                             (is_in_cast && is_equals(-3)) || is_field;
    // The same CASE in GROUP BY would get other parameters, and no longer be the same.
    add(list, is_compared && brackets_.back().open_cases == 0);
  }

  void refuse_writes() const {
    const Token& token = at(0);
    if ((token.is("for") && at(1).is_one_of("update share no key")) || (token.is("lock") && at(1).is("in")))
      refuse_statement("it locks rows.");
    if (token.is("into") && !at(-1).is_one_of(". as")) refuse_statement("it writes.");
    const bool is_lock = token.is_one_of("get_lock release_lock release_all_locks") ||
                         (token.kind == Token::Kind::word && token.value.value().starts_with("pg_advisory_"));
    if (is_lock && at(1).is("(")) refuse_statement("it takes or gives back a lock.");
    if (token.is(";")) refuse_statement("it has several statements. Send them one by one.");
  }

  // The shape would not say which object, so it would not be read again when that is renamed.
  void refuse_object_names() const {
    constexpr std::string_view kTypes =
        "regclass regcollation regnamespace regoper regoperator regproc regprocedure regrole regtype";
    if (!on_mysql_ && at(0).is_one_of(kTypes))
      refuse_statement(fmt::format("it has a {}, which depends on the catalog and on no row.", at(0).text));
  }

  void open_bracket() {
    const bool is_call = at(-1).kind <= Token::Kind::name && !at(-1).is_one_of("by rollup cube sets");
    const bool is_distinct_on = at(-1).is("on") && at(-2).is("distinct");
    const bool is_subquery = at(1).is_one_of("select with");
    brackets_.push_back({.has_sizes = at(-1).is_one_of(kNamesWithSizes),
                         .has_ordinals = is_distinct_on || (brackets_.back().has_ordinals && !is_call),
                         .is_compared_row = is_equals(-1) && at(-2).is(")") && !is_subquery,
                         .open_cases = is_subquery ? 0 : brackets_.back().open_cases});
    if (at(-1).is("in") && at(1).is("(") && at(2).is_constant()) in_rows_ = brackets_.size();
  }

  void take_other() {
    const Token& token = at(0);
    refuse_writes();
    refuse_object_names();
    if (token.is("(")) open_bracket();
    if (token.is(")") && in_rows_ == brackets_.size()) in_rows_.reset();
    if (token.is(")") && brackets_.size() > 1) brackets_.pop_back();
    if (token.is("case") && !at(-1).is(".")) ++brackets_.back().open_cases;
    if (token.is("end") && brackets_.back().open_cases > 0) --brackets_.back().open_cases;
    if (token.is("with")) statement_.has_cte_ = true;
    if (token.is("by")) brackets_.back().has_ordinals = true;
    if (token.is_one_of("select limit having") && !at(-1).is(".")) brackets_.back().has_ordinals = false;
    out() += token.text;
    // They would begin a named parameter, and on MySQL a comment.
    if ((token.is(":") && !at(1).is("=")) || (token.is("-") && at(1).is("-"))) out() += ' ';
  }

  Statement& statement_;
  std::vector<Token> tokens_;
  bool on_mysql_;
  std::size_t next_ = 0;
  std::vector<Bracket> brackets_{{}};
  std::optional<std::size_t> in_rows_;  ///< The depth of a list of rows.
  std::size_t constants_ = 0;
};

Statement::Statement(std::string_view sql, std::span<const std::string> parameters, const Syntax& syntax) {
  if (sql.size() > kLongest)
    throw Untracked(Untracked::Cause::limit, fmt::format("it is over {} long.", format_bytes(kLongest)));
  Reader(*this, tokenize(sql, parameters, syntax), syntax.dialect).run();
  const auto is_legible = [](const std::string& piece) {
    return is_utf8(piece) && piece.find('\0') == std::string::npos;
  };
  if (!std::ranges::all_of(pieces_, is_legible)) refuse_statement("it has a NUL, or is not in UTF-8.");
}

model::AnchorSet Statement::anchorable() const {
  model::AnchorSet anchors = 0;
  for (std::size_t place = 0; place < arguments_.size(); ++place) {
    // Two uses of a CTE can each take another value of a list, and must not be joined by it on the way to an anchor.
    if (!has_cte_ || arguments_.size() == 1 || arguments_[place].values.size() <= 1) anchors |= 1U << place;
  }
  return anchors;
}

std::string Statement::sql(model::AnchorSet anchored) const {
  std::string text = pieces_.front();
  std::size_t anchors = 0;
  for (std::size_t place = 0; place < arguments_.size(); ++place) {
    text += (anchored >> place & 1U) != 0 ? ":" + model::anchor_name(anchors++) : arguments_[place].constant;
    text += pieces_[place + 1];
  }
  return std::string(trim(text));
}

}  // namespace freshet::memo
