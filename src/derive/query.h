#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/key_pattern.h"
#include "model/shape.h"

// A SELECT with its names resolved, in no dialect. It has only what the derivation needs: the tables, the columns that
// are read, the equalities, and the steps that an equality does not pass through. Whatever else a query does is an
// Expr::Kind::other, which can only widen the result.

namespace freshet::derive {

/// How values compare and print. Two types with the same domain must be the same in all else.
struct Type {
  /// Names one equivalence, by which the server compares, groups and indexes any two values of this domain. A value
  /// that is printed and sent back as a parameter equals itself. Empty if no equality can be trusted.
  std::string domain;
  std::string shape{model::kAnything};  ///< See model::Column.
  bool folds = true;                    ///< See model::Column.
  bool prints_alike = false;            ///< Equal values of any columns print alike. True unless it `folds`.

  /// If it `folds`, how its values do.
  model::Folding folding = model::Folding::unknown;
};

/// SQL around a value, such as "lower(" and ")".
struct Wrapper {
  std::string before;
  std::string after;

  bool empty() const { return before.empty() && after.empty(); }
  std::string around(std::string_view sql) const { return before + std::string(sql) + after; }
  Wrapper around(const Wrapper& inner) const { return {before + inner.before, inner.after + after}; }
  auto operator<=>(const Wrapper&) const = default;
};

struct Column {
  std::string name;
  Type type;
  Wrapper as_parameter;  ///< Gives a parameter of `via` that has this column's value the column's collation too.
  std::string version;   ///< Changes whenever its values may change or print differently, with no row in the log.
  bool readable = true;  ///< By Freshet's account.
};

struct Index {
  /// Each is a column as db::sql_identifier() quotes it, alone or in a Wrapper; or empty for anything else.
  std::vector<std::string> terms;
  bool unique = false;
};

/// A lookup may scan a table that has fewer rows.
inline constexpr std::uint64_t kLargeTable = 10'000;

struct Table {
  std::string name;      ///< As an entry of `on` would name it. No two tables have the same.
  std::string sql_name;  ///< With its schema, and quoted.
  std::string schema;    ///< Not quoted, nor is the next.
  std::string bare_name;
  std::vector<Column> columns;
  std::vector<Index> indexes;  ///< Those that find any row by equality on their first terms.
  bool can_index_expressions = true;
  bool large = false;    ///< It is thought to have kLargeTable rows or more.
  std::string hidden;    ///< Why a lookup cannot see all its rows, as a clause; empty if it can.
  bool secured = false;  ///< It has row security, for some role.
  std::string unlogged;  ///< Why its changes can never be in the log, as a clause; empty if they can.
  std::string remedy = "Read ordinary tables";  ///< For that.
  std::string version;  ///< Changes when the name means another table, or other rows of it, as by a policy.
};

struct Expr;
struct Source;
struct Select;
using ExprPtr = std::shared_ptr<const Expr>;
using SourcePtr = std::shared_ptr<const Source>;
using SelectPtr = std::shared_ptr<const Select>;

/// Each use of a table, a view, a CTE or a subquery has its own within an Analysis.
using SourceId = std::uint32_t;

/// As a column: all of them, as in `row_to_json(t)`.
inline constexpr std::size_t kWholeRow = std::numeric_limits<std::size_t>::max();

struct Expr {
  enum class Kind : std::uint8_t {
    other,      ///< Anything, of its operands: a constant, NOT, an aggregate.
    column,     ///< `column` of `source`, which may be of an outer query.
    parameter,  ///< The placeholder `name`.
    wrapped,    ///< An immutable built-in of one operand, which gives NULL for NULL. The result has `type`.
    equal,      ///< Two operands, neither NULL, compared as `type`. That may have no domain.
    all,        ///< AND
    any,        ///< OR
    first_of,   ///< Always the very value of one of its operands: COALESCE.
    /// EXISTS, or with an operand IN: some row of `subquery` meets that condition, which reads its columns.
    some,
    scalar,  ///< The first column of the only row of `subquery`, or NULL.
  };

  Kind kind = Kind::other;
  std::vector<ExprPtr> operands;
  SourceId source = 0;
  std::size_t column = 0;
  std::string name;
  Wrapper wrapper;
  Type type;
  /// Of Source::Kind::subquery. An `other` may have one too, and then reads all its columns.
  SourcePtr subquery;
};

/// An item of FROM.
struct Source {
  enum class Kind : std::uint8_t {
    table,
    subquery,  ///< Also a view, a use of a CTE, or a set operation.
    join,
    opaque,  ///< Rows that are made from `inputs` alone: VALUES, a function, a recursive CTE's use of itself.
  };
  enum class Join : std::uint8_t { inner, left, full };
  enum class Arms : std::uint8_t {
    all,        ///< UNION ALL, or only one arm.
    any,        ///< UNION
    first,      ///< INTERSECT and EXCEPT, whose rows are all rows of the first arm.
    recursive,  ///< Those of a recursive CTE.
  };

  Kind kind = Kind::opaque;
  SourceId id = 0;  ///< Of any but a join, whose columns are those of its sides.
  std::shared_ptr<const Table> table;
  std::vector<SelectPtr> arms;
  Arms combined = Arms::all;
  Join join = Join::inner;
  SourcePtr left;
  SourcePtr right;
  ExprPtr on;                   ///< May be null.
  std::vector<ExprPtr> inputs;  ///< Of an opaque one; or the policies of a table.
};

/// One query block. An Expr with a subquery in it may be shared among `outputs`, `partitions` and `others`, and nowhere
/// else.
struct Select {
  std::vector<SourcePtr> from;
  ExprPtr where;                 ///< May be null.
  std::vector<ExprPtr> outputs;  ///< One that no outer query uses counts as not read, unless it is also below.
  /// The keys of each step in which one row bears on others: GROUP BY, each window's PARTITION BY, DISTINCT with all
  /// the outputs, DISTINCT ON. A step that has none, such as LIMIT or an aggregate of all rows, is an empty list. A key
  /// that is not compared by its own domain, as after COLLATE, must be an Expr::Kind::other.
  std::vector<std::vector<ExprPtr>> partitions;
  bool aggregates = false;      ///< Then the first of `partitions` is its GROUP BY.
  bool may_make_rows = false;   ///< It can give a row although FROM and WHERE give none: no GROUP BY, or grouping sets.
  std::vector<ExprPtr> others;  ///< All else that it reads: HAVING, ORDER BY, frames, LIMIT, outputs that return sets.
};

/// The name in Analysis::objects for CURRENT_USER and its kin.
inline constexpr std::string_view kSessionsRole = "the role";

/// What a reader of SQL has found out about one statement.
struct Analysis {
  /// The statement; then any that stand for what it may read besides, each of which counts whole. It is empty only with
  /// `error` or `blocked`: for a statement that is `unbounded` and cannot be read at all, it has an empty Select.
  std::vector<SelectPtr> selects;
  /// What each parameter can be where no trusted equality says: model::kIntegerShape, say. One that is left out can be
  /// anything.
  std::map<std::string, std::string> parameter_shapes;
  /// The views, functions and so on that it goes through, each with a version that changes with its definition.
  std::map<std::string, std::string> objects;
  std::string outline;  ///< Changes with the types, operators and collations that its names stand for.
  /// What else can change its meaning for a while and leave no trace, as a table that hides another. See
  /// model::Entry::redefined.
  std::set<std::string> transients;
  bool may_be_hidden = false;  ///< See db::LoadSettings, for this and the next.
  std::optional<std::string> sql_mode;
  std::string unread;     ///< Why all its tables count whole, as a clause; empty unless they do.
  std::string clock;      ///< Names something in it that reads the clock or is random, such as "now()".
  std::string unbounded;  ///< Why nobody can tell all that it reads: a clause, a full stop, and the fix as a sentence.
  std::string error;      ///< Why the server refuses it.
  bool blocked = false;   ///< See db::Derivation::blocked.
};

/// Readers refuse a query, with `unbounded`, that has more levels or nodes than this once its views, CTEs and functions
/// are written out. So code may walk it by recursion.
inline constexpr std::size_t kDeepestQuery = 200;
inline constexpr std::size_t kMostQueryNodes = 200'000;

inline ExprPtr make_expr(Expr expr) {
  return std::make_shared<const Expr>(std::move(expr));
}

inline SourcePtr make_source(Source source) {
  return std::make_shared<const Source>(std::move(source));
}

inline SelectPtr make_select(Select select) {
  return std::make_shared<const Select>(std::move(select));
}

}  // namespace freshet::derive
