#pragma once

#include <random>
#include <string>
#include <vector>

#include "support/site.h"

namespace freshet::support {

/// Makes small schemas, queries and changes for one kind of server. Each table has the whole numbers id, a, b and c,
/// the decimal d, the text s, and the text u whose collation ignores case. Queries can have the parameters :k and :j,
/// which are numbers, and :t. A query's rows depend only on the tables' rows, though the server may refuse it.
class RandomSql {
 public:
  struct Query {
    std::string sql;
    bool merges_text = false;  ///< Of equal texts, its third column may show any.
  };

  RandomSql(Brand brand, std::uint32_t seed) : brand_(brand), random_(seed) {}

  /// Statements that drop the last schema, and make and fill another.
  Keys schema();
  Query query();
  std::string transaction();

  static inline const Keys kNumbers{"1", "2", "3", "4", "1.0", "2.5"};
  static inline const Keys kTexts{"a", "A", "b", "a ", "1"};

 private:
  struct Column {
    enum class Kind : std::uint8_t { number, decimal, text, folding_text };

    std::string sql;
    Kind kind = Kind::number;
    bool merged = false;  ///< See Query::merges_text.

    bool is_text() const { return kind == Kind::text || kind == Kind::folding_text; }
  };
  using Columns = std::vector<Column>;

  /// A SELECT with the columns x, y and z, of which the last is text.
  struct Block {
    std::string sql;
    Column text;
  };
  struct Scope {
    Columns own;
    Columns outer;
    int depth = 0;
  };

  std::size_t below(std::size_t count) { return random_() % count; }
  bool percent(std::size_t chance) { return below(100) < chance; }
  /// The same, for something that makes a query larger. Most queries are kept small, since large ones find few rows.
  bool extra(std::size_t chance) { return percent(chance) && extras_-- > 0; }
  std::string one_of(const Keys& choices) { return choices[below(choices.size())]; }

  std::string value_for(char column);
  std::string row(std::size_t id);
  std::string statement();

  Block block(const Columns& outer, int depth);
  Block select(const Columns& outer, int depth, std::optional<Column::Kind> text_kind);
  Block shape(const std::string& from, const Scope& scope, Column text);
  std::string from_item(Scope& scope, bool may_be_lateral);
  std::string from(Scope& scope);
  std::string number(const Columns& columns);
  Column text(const Columns& columns);
  std::string equality(const Columns& left, const Columns& right);
  std::string anchor(const Columns& columns);
  std::string condition(const Scope& scope);
  std::string subquery_condition(const Scope& scope);
  std::string output(const Scope& scope);

  Brand brand_;
  std::minstd_rand random_;
  bool has_parameters_ = true;
  std::vector<std::pair<std::string, Column>> named_;  ///< Views and CTEs, each with its column z.
  int aliases_ = 0;
  int extras_ = 0;
  int anchors_ = 0;  ///< Conditions with parameters, so far.
};

}  // namespace freshet::support
