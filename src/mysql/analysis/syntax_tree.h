#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// A SELECT as it is written. It tells apart only what bears on the rows that are read, or on equalities.

namespace freshet::mysql::analysis {

struct Query;
struct Window;

/// The parts of a name between its dots.
using Path = std::vector<std::string>;

struct Node {
  enum class Kind : std::uint8_t {
    other,    ///< Anything, of its operands and its query.
    integer,  ///< A literal, in `text`.
    null,
    parameter,   ///< Its name is in `text`.
    count,       ///< An operand that has to be an integer, as after LIMIT.
    column,      ///< `path`
    star,        ///< All columns of `path`, which may be empty.
    call,        ///< Of `path`. `text` is the name in lower case, if it can be a built-in's.
    arithmetic,  ///< Of operators that give integers for integers. With two operands, `text` is the operator.
    comparison,  ///< Of its operands with one another, by something other than equality.
    among,       ///< The first operand equals one of the others.
    in_query,    ///< The operand equals a row of `query`.
    exists,
    subquery,
    row,
    all,  ///< AND
    any,  ///< OR
  };

  Kind kind = Kind::other;
  std::vector<Node> operands;
  std::string text;
  Path path;
  bool plain = true;  ///< A call has nothing but commas between its operands.
  std::shared_ptr<const Query> query;
  std::shared_ptr<const Window> window;
};

struct Window {
  bool inherits = false;  ///< It has the keys of a named one.
  std::vector<Node> keys;
  std::vector<Node> others;
};

struct SelectItem {
  Node value;
  std::optional<std::string> alias;
};

struct FromItem {
  enum class Kind : std::uint8_t { named, derived, json_table, inner_join, left_join, right_join };

  Kind kind = Kind::named;
  Path path;
  std::string alias;
  std::vector<std::string> columns;  ///< Its own; or of a join, those of USING.
  std::shared_ptr<const Query> query;
  bool lateral = false;
  bool natural = false;
  std::optional<Node> value;  ///< ON, or the document of JSON_TABLE.
  std::vector<FromItem> sides;
};

/// A CTE or a view.
struct NamedQuery {
  std::string name;
  std::vector<std::string> columns;
  std::shared_ptr<const Query> query;
};

struct Query {
  enum class Kind : std::uint8_t {
    select,
    union_all,  ///< Also one arm in parentheses.
    union_distinct,
    filtered,  ///< INTERSECT and EXCEPT.
  };

  Kind kind = Kind::select;
  std::vector<NamedQuery> with;
  bool recursive = false;
  std::vector<Query> arms;

  bool distinct = false;
  std::vector<SelectItem> items;
  std::vector<FromItem> from;
  std::vector<Node> where;  ///< One at most, as is the case with `having`.
  std::vector<Node> group;
  bool rollup = false;
  std::vector<Node> having;
  std::vector<Window> windows;

  std::vector<Node> order;
  std::vector<Node> limit;  ///< With any offset.
};

}  // namespace freshet::mysql::analysis
