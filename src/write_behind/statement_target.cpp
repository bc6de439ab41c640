#include "write_behind/statement_target.h"

#include <algorithm>
#include <span>
#include <vector>

#include "base/text.h"
#include "db/sql_lexer.h"

namespace freshet::write_behind {
namespace {

struct Word {
  std::string text;  ///< A parameter's has its colon, and its case.
  int depth = 0;     ///< In parentheses. Those themselves are outside.
};
using Words = std::span<const Word>;

std::vector<Word> words_of(std::string_view sql, db::Dialect dialect) {
  std::vector<Word> words;
  for (int depth = 0; !sql.empty();) {
    const auto [kind, text] = dialect == db::Dialect::mysql ? db::first_mysql_token(sql) : db::first_sql_token(sql);
    sql.remove_prefix(text.size());
    if (kind == db::SqlToken::Kind::blank) continue;
    depth -= text == ")" ? 1 : 0;
    words.push_back({kind == db::SqlToken::Kind::parameter ? std::string(text) : lower_case(text), depth});
    depth += text == "(" ? 1 : 0;
  }
  return words;
}

bool is_any_of(const Word& word, std::initializer_list<std::string_view> texts) {
  return std::ranges::find(texts, word.text) != texts.end();
}

std::string name_in(std::string_view text) {
  return text.starts_with('"') || text.starts_with('`') ? db::without_quotes(text) : std::string(text);
}

/// The words before the first of `ends` that is at `depth`, which are taken off `words`.
Words take_until(Words& words, std::initializer_list<std::string_view> ends, int depth) {
  const auto end =
      std::ranges::find_if(words, [&](const Word& word) { return word.depth == depth && is_any_of(word, ends); });
  const Words taken(words.begin(), end);
  words = words.subspan(taken.size());
  return taken;
}

bool take_word(Words& words, std::initializer_list<std::string_view> texts) {
  const bool found = !words.empty() && is_any_of(words.front(), texts);
  if (found) words = words.subspan(1);
  return found;
}

/// The last part of a name such as shop.item.
std::string take_name(Words& words) {
  std::string name;
  for (bool more = true; more && !words.empty(); more = take_word(words, {"."})) {
    name = name_in(words.front().text);
    words = words.subspan(1);
  }
  return name;
}

/// Takes a verb and the table that follows it. Empty if there may be others.
std::string take_table(Words& words) {
  const Word& verb = words.front();
  words = words.subspan(1);
  bool has_preposition = verb.text != "delete";
  while (!words.empty() && is_any_of(words.front(), {"low_priority", "high_priority", "delayed", "quick", "ignore",
                                                     "into", "from", "only"})) {
    has_preposition = has_preposition || words.front().text == "from";
    words = words.subspan(1);
  }
  std::string table = take_name(words);
  Words rest = words;
  Words aliases = verb.text == "update" || verb.text == "delete"
                      ? take_until(rest, {"set", "where", "using", "returning"}, verb.depth)
                      : Words();
  take_until(aliases, {",", "join", "straight_join"}, verb.depth);
  return has_preposition && aliases.empty() ? table : "";
}

void add_column(std::string column, Words value, StatementTarget& target) {
  if (value.size() == 1 && value.front().text.size() > 1 && value.front().text.starts_with(':'))
    target.columns.emplace(std::move(column), name_in(std::string_view(value.front().text).substr(1)));
}

/// `words` follow the table of an INSERT.
void read_values(Words words, StatementTarget& target) {
  take_until(words, {"("}, 0);
  if (!take_word(words, {"("})) return;
  Words columns = take_until(words, {")"}, 0);
  if (!take_word(words, {")"}) || !take_word(words, {"values", "value"}) || !take_word(words, {"("})) return;
  Words values = take_until(words, {")"}, 0);
  if (!take_word(words, {")"}) || take_word(words, {","})) return;
  while (!columns.empty()) {
    Words column = take_until(columns, {","}, 1);
    add_column(take_name(column), take_until(values, {","}, 1), target);
    take_word(columns, {","});
    take_word(values, {","});
  }
}

/// `words` follow the table of an UPDATE or a DELETE.
void read_condition(Words words, StatementTarget& target) {
  take_until(words, {"where", "from", "using"}, 0);
  if (!take_word(words, {"where"})) return;
  Words condition = take_until(words, {"returning", "order", "limit"}, 0);
  Words others = condition;
  take_until(others, {"or", "xor", "|", "between", "case"}, 0);
  while (others.empty() && !condition.empty()) {
    Words part = take_until(condition, {"and"}, 0);
    take_word(condition, {"and"});
    std::string column = take_name(part);
    if (take_word(part, {"="})) add_column(std::move(column), part, target);
  }
}

std::optional<std::set<std::string>> conflict_columns_in(Words words) {
  std::set<std::string> columns;
  if (take_word(words, {"replace"})) return columns;
  for (; !words.empty(); words = words.subspan(1)) {
    Words rest = words;
    if (take_word(rest, {"insert", "update", "low_priority", "high_priority", "delayed"}) &&
        take_word(rest, {"ignore"}))
      return columns;
    if (!take_word(rest, {"on"}) || !take_word(rest, {"conflict", "duplicate"})) continue;
    if (!take_word(rest, {"("})) return columns;
    for (const Word& word : take_until(rest, {")"}, words.front().depth)) columns.insert(name_in(word.text));
    return columns;
  }
  return std::nullopt;
}

/// Whether the word at `place` begins a statement that changes rows, on its own or as a part of WITH.
bool begins_change(Words words, std::size_t place) {
  if (!is_any_of(words[place], {"insert", "update", "delete", "replace", "merge"})) return false;
  const bool is_function = place + 1 < words.size() && words[place + 1].text == "(";
  return !is_function && (place == 0 || is_any_of(words[place - 1], {"(", ")"}));
}

}  // namespace

StatementTarget StatementTarget::of(const db::SqlTemplate& sql, db::Dialect dialect) {
  const std::vector<Word> words = words_of(sql.text(), dialect);
  StatementTarget target{.conflict_columns = conflict_columns_in(words)};
  for (std::size_t place = 0; place < words.size(); ++place) {
    if (!begins_change(words, place)) continue;
    Words rest = Words(words).subspan(place);
    const std::string table = take_table(rest);
    if (table.empty()) return {};
    target.tables.insert(table);
    if (place == 0 && is_any_of(words.front(), {"insert", "replace"})) read_values(rest, target);
    if (place == 0 && is_any_of(words.front(), {"update", "delete"})) read_condition(rest, target);
  }
  return target;
}

}  // namespace freshet::write_behind
