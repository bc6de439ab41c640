#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "mysql/analysis/lexer.h"
#include "mysql/analysis/syntax_tree.h"

namespace freshet::mysql::analysis {

/// Counts one level of recursion for as long as it lives. Throws Unclear past `most`.
class Level {
 public:
  Level(std::size_t& depth, std::size_t most) : depth_(depth), outer_(depth), most_(most) { deepen(); }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() { depth_ = outer_; }

  /// For a loop that nests what it has so far.
  void deepen() {
    if (++depth_ > most_) throw Unclear("is nested too deeply");
  }

 private:
  std::size_t& depth_;
  std::size_t outer_;
  std::size_t most_;
};

/// Reads a statement that the server accepts, so it need not refuse all that is wrong. It never goes back. Calls throw
/// Unclear for whatever it does not know.
class Parser {
 public:
  /// Both must outlive this.
  Parser(const Tokens& tokens, const Syntax& syntax) : tokens_(tokens), syntax_(syntax) {}

  Query statement() &&;

  /// From what SHOW CREATE VIEW gives.
  NamedQuery view() &&;

 private:
  static constexpr std::size_t kDeepest = 100;

  const Token& peek(std::size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  const Token& next();

  /// `keys` is a list, as for is_listed().
  bool at(std::string_view keys) const { return is_listed(peek().key, keys); }
  bool take(std::string_view keys);
  void expect(std::string_view keys);
  [[noreturn]] void fail() const;
  void skip_term();

  bool at_identifier() const;
  std::string identifier();
  std::vector<std::string> identifier_list();

  // Queries
  Query query();
  std::shared_ptr<const Query> subquery();
  Query set_operation(bool intersects);
  Query arm();
  Query select();
  SelectItem select_item();
  void read_grouping(Query& select);
  void read_limit(std::vector<Node>& counts);
  void skip_locking();
  std::vector<Node> sort_keys();
  Window window();

  // FROM
  FromItem joins(FromItem left);
  bool at_join() const;
  FromItem join_with(FromItem left);
  FromItem factor();
  FromItem nested_list();
  void read_json_columns(std::vector<std::string>& names);
  void read_alias(FromItem& item);

  // Expressions
  Node expression();
  Node connected(std::size_t rank);
  Node condition();
  bool read_predicate(Node& node);
  void read_in(Node& node);
  Node arithmetic();
  Node operand();
  Node primary();
  Node literal();
  Node parenthesized();
  Node case_expression();
  Node interval();
  Node named();
  void read_arguments(Node& call);
  bool read_argument_end(Node& call);
  void read_over(Node& call);
  Node count();

  const Tokens& tokens_;
  const Syntax& syntax_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace freshet::mysql::analysis
