#include "mysql/analysis/scan.h"

#include <algorithm>

#include "base/text.h"
#include "model/schema.h"
#include "mysql/analysis/built_ins.h"

namespace freshet::mysql::analysis {
namespace {

bool precedes_operand(std::string_view key) {
  return is_listed(key, "select distinct where and or not on by as when return , . ( = := < > <> != <= >= + - * /");
}

class Scan {
 public:
  Scan(const Tokens& tokens, const Syntax& syntax, const Origin& origin, Findings& findings)
      : tokens_(tokens), syntax_(syntax), origin_(origin), findings_(findings) {}

  void skip_heading() {
    while (token(0).kind != Token::Kind::end && !is_listed(token(0).key, "view function procedure")) ++at_;
    for (at_ += 2; token(0).key == ".";) at_ += 2;
  }

  void run() {
    for (; token(0).kind != Token::Kind::end; ++at_) {
      if (token(0).kind == Token::Kind::variable) findings_.note_variable(token(0).text, origin_);
      if (token(0).kind == Token::Kind::parameter) note_parameter();
      if (token(0).kind == Token::Kind::word) note_word(token(0).key);
      if (follow_clauses(token(0).key)) continue;
      if (token(0).is_identifier()) note_name();
      wants_table_ = false;
    }
  }

 private:
  /// What is known within one pair of parentheses.
  struct Nesting {
    bool selects = false;  ///< Otherwise FROM is a part of EXTRACT or the like.
    bool lists_tables = false;
  };

  const Token& token(std::size_t ahead) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  const Token& earlier(std::size_t back) const { return at_ < back ? tokens_.back() : tokens_[at_ - back]; }

  /// Keeps track of where a table can stand. Returns whether `key` has a part in that.
  bool follow_clauses(std::string_view key) {
    Nesting& nesting = nestings_.back();
    if (key == "(") {
      nestings_.push_back({.lists_tables = wants_table_});
    } else if (key == ")") {
      if (nestings_.size() > 1) nestings_.pop_back();
      wants_table_ = false;
    } else if (key == ",") {
      wants_table_ = nesting.lists_tables;
    } else if (key == "select" || key == ";") {
      nesting = {.selects = key == "select"};
      wants_table_ = false;
    } else if (is_listed(key, "table join") || (key == "from" && nesting.selects) ||
               (key == "straight_join" && nesting.lists_tables)) {
      // FOR JOIN is a part of an index hint.
      wants_table_ = earlier(1).key != "for";
      nesting.lists_tables = true;
    } else if (is_listed(key, "where having limit into with group order") && earlier(1).key != "for") {
      nesting.lists_tables = wants_table_ = false;
    } else {
      return wants_table_ && (is_listed(key, "{ .") || (key == "oj" && earlier(1).key == "{"));
    }
    return true;
  }

  void note_parameter() {
    if (is_listed(earlier(1).key, "limit offset") || (earlier(1).key == "," && earlier(3).key == "limit"))
      findings_.analysis().parameter_shapes[token(0).text] = model::kIntegerShape;
  }

  void note_word(std::string_view key) {
    const std::string_view next = token(1).key;
    const bool writes = is_listed(key, "insert replace update delete") && next != "(" && earlier(1).key != "for";
    const bool runs = is_listed(key, "alter analyze check create describe drop explain load optimize show") ||
                      (is_listed(key, "execute handler") && next != "for" && !origin_.routine.empty() &&
                       !precedes_operand(earlier(1).key));
    if (writes || (runs && next != "option"))
      findings_.refuse(origin_, "has the statement " + upper_case(key), "Make it a plain SELECT.");
    if (key == "language" && is_listed(next, "javascript wasm") && !origin_.routine.empty())
      findings_.refuse(origin_, "is not written in SQL", {});
    if (is_listed(key, "next previous") && next == "value" && token(2).key == "for") refuse_sequence();
    if (key == "skip" && next == "locked") findings_.note_clock("SKIP LOCKED");
    if (key == "tablesample") findings_.note_clock("TABLESAMPLE");
    if (key == "sysdate" && syntax_.oracle) findings_.note_clock("SYSDATE");
    if (key == "partition" && next == "(") findings_.note_partitions();
  }

  void refuse_sequence() {
    findings_.refuse(origin_, "takes a value of a sequence", "Leave that to the statement that writes the row.");
  }

  void note_name() {
    const std::string before = earlier(1).key;
    std::string_view word = token(0).key;
    Path path{token(0).text};
    for (; token(1).key == "." && token(2).is_identifier(); at_ += 2) path.push_back(token(2).text);
    if (path.size() > 1) word = {};
    if (syntax_.oracle && path.size() > 1 && is_listed(folded(path.back()), "nextval currval")) refuse_sequence();
    const bool has_list = token(1).key == "(";
    if (before == "call") {
      findings_.note_procedure(path, origin_);
    } else if (wants_table_ && !has_list && !is_listed(word, "dual values")) {
      findings_.note_relation(path, origin_);
    }
    // DEFAULT(column) is a function. In DECLARE, the parenthesis has a value.
    if (word == "default" && has_list && !origin_.routine.empty() && !precedes_operand(before) &&
        !is_listed(before, "then else"))
      return;
    const bool is_call =
        has_list ? !is_keyword_before_parenthesis(word) && !lists_columns(before) : needs_no_parentheses(word);
    if (is_call) findings_.note_call(path, word, has_list && token(2).key != ")", origin_);
  }

  /// Whether the parenthesis ahead has something other than a function's arguments.
  bool lists_columns(std::string_view before) const {
    const std::size_t after = token(1).closer - at_ + 1;
    return before == "call" || (!syntax_.oracle && is_listed(before, ") as")) ||
           (token(after).key == "as" && token(after + 1).opens_query);
  }

  const Tokens& tokens_;
  const Syntax& syntax_;
  const Origin& origin_;
  Findings& findings_;
  std::size_t at_ = 0;
  std::vector<Nesting> nestings_{1};
  bool wants_table_ = false;
};

}  // namespace

void scan(const Tokens& tokens, const Syntax& syntax, const Origin& origin, Findings& findings) {
  Scan(tokens, syntax, origin, findings).run();
}

void scan_definition(const Tokens& tokens, const Syntax& syntax, const Origin& origin, Findings& findings) {
  Scan body(tokens, syntax, origin, findings);
  body.skip_heading();
  body.run();
}

}  // namespace freshet::mysql::analysis
