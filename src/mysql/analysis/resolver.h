#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "mysql/analysis/findings.h"
#include "mysql/analysis/syntax_tree.h"

namespace freshet::mysql::analysis {

/// Finds what each name in a query means, as the servers do, and writes out its views and CTEs. Where they differ, or
/// go by rules of their own, it throws Unclear. Its work is bounded.
class Resolver {
 public:
  /// `findings` must outlive this.
  explicit Resolver(Findings& findings) : findings_(findings), surroundings_(findings.surroundings()) {}

  derive::SelectPtr statement(const Query& query) &&;

 private:
  struct Value {
    derive::ExprPtr expr;
    derive::Type type;
    bool is_null = false;
    bool is_integral = false;  ///< Also where `type` does not say so.
    bool has_subquery = false;
  };

  struct Field {
    std::string name;  ///< In lower case. Empty for an expression, which the server names after its text.
    Value value;
    bool visible = true;  ///< To `*`.
    const Object* generated_in = nullptr;
  };
  using Fields = std::vector<Field>;

  /// One use of a table, or of anything else that has an alias.
  struct Range {
    std::string alias;
    std::string schema;  ///< Empty unless it is a table or a view.
    Fields fields;
    bool has_other_names = false;  ///< The server may find a column in it by a name that no field has.
  };

  /// An item of FROM.
  struct Relation {
    derive::SourcePtr source;
    std::vector<std::shared_ptr<const Range>> ranges;
    std::vector<const Field*> fields;  ///< What a name alone can mean, in the order of `*`.
  };
  using Relations = std::vector<const Relation*>;

  /// A query block while it is resolved.
  struct Block {
    const Query* query = nullptr;
    derive::Select select;
    Fields outputs;
    std::vector<const Window*> windows;
    std::size_t references = 0;  ///< To its columns, so far.
    bool aggregates = false;
    bool may_aggregate = false;
  };

  enum class Clause : std::uint8_t { filter, outputs, keys, having };
  struct Scope;

  struct Cte {
    const NamedQuery* definition = nullptr;
    const Query* owner = nullptr;
    const Scope* scope = nullptr;  ///< Around its owner.
    Cte* earlier = nullptr;
    bool is_open = false;  ///< Its own query is being resolved.
    bool uses_itself = false;
    Fields first_arm;
  };

  /// What a query can see of those around it.
  struct Outside {
    const Scope* scope = nullptr;
    Cte* ctes = nullptr;
    std::string_view schema;
  };

  struct Scope {
    Relations relations;
    Block* block = nullptr;
    Clause clause = Clause::filter;
    Outside outside;
    bool in_right_join = false;

    Outside inside() const { return {this, outside.ctes, outside.schema}; }
  };

  /// What a query gives. Of each field, only the name and the type count.
  struct Rows {
    std::vector<derive::SelectPtr> arms;
    derive::Source::Arms combined = derive::Source::Arms::all;
    Fields fields;
  };

  /// How a query is used.
  struct Use {
    bool only_tested;   ///< By EXISTS.
    Fields* first_arm;  ///< Gets the fields of its first arm, before any other is resolved.
  };

  void spend(std::size_t steps);
  derive::ExprPtr make(derive::Expr expr);
  Value other_of(const std::vector<Value>& operands, derive::Expr::Kind kind = derive::Expr::Kind::other);

  // Queries
  Rows rows_of(const Query& query, Outside outside, Use use = {});
  Rows combine(const Query& query, const Outside& outside, Fields* first_arm);
  Rows select(const Query& query, const Outside& outside, Use use);
  Rows finish(Scope& scope, Use use);
  derive::SelectPtr as_select(Rows rows);
  void add_outputs(const SelectItem& item, const Scope& scope);
  void add_grouping(Scope& scope);
  derive::ExprPtr key_of(const Node& node, const Scope& scope, bool prefers_outputs);

  // FROM
  Relation relation_of(const FromItem& item, const Scope& before);
  Relation named(const FromItem& item, const Outside& outside);
  Relation use_cte(Cte& cte, const std::string& alias, const Outside& outside);
  Relation use_table(const Object& table, const std::string& alias);
  Relation use_view(const ObjectName& name, const Object& view, const std::string& alias);
  Relation derived(Rows rows, Range range, const std::vector<std::string>& names = {});
  Relation assemble(derive::Source source, Range range, const std::vector<std::string>& names);
  Relation join(const FromItem& item, const Scope& before);
  derive::ExprPtr merge_columns(const FromItem& item, const Relation& first, const Relation& second, Relation& joined);
  Cte* find_cte(const std::string& name, Cte* last);

  // Names
  Value column(const Path& path, const Scope& scope);
  std::vector<Value> columns_in(const Path& path, const Scope& scope);
  std::vector<Value> columns_outside(const Path& path, const Scope& scope);
  std::vector<Value> outputs_named(const Path& path, const Block& block);
  void refuse_alias(const Path& path, const Scope& scope, bool is_column);
  bool is_named(const Range& range, const Path& qualifier) const;
  const Value& use(const Field& field);

  // Expressions
  Value value_of(const Node& node, const Scope& scope);
  std::vector<Value> values_of(const std::vector<Node>& nodes, const Scope& scope);
  Value with_subquery(derive::Expr::Kind kind, const Relation& subquery, const std::vector<Value>& operands);
  Value among(const Node& node, const Scope& scope);
  Value in_query(const Node& node, const Scope& scope);
  Value arithmetic(const Node& node, const Scope& scope);
  Value call(const Node& node, const Scope& scope);
  Value wrapped(const Node& node, const std::vector<Value>& operands);
  Value equal(const Value& left, const Value& right, const derive::Type& type);
  derive::Type compare(const std::vector<Value>& values);

  /// What the uses of a parameter say of its shape.
  struct Uses {
    std::size_t count = 0;
    std::vector<std::string> shapes;
  };

  Findings& findings_;
  const Surroundings& surroundings_;
  std::map<std::string, Uses> parameters_;
  std::map<const Object*, NamedQuery> views_;
  std::size_t depth_ = 0;
  std::size_t nodes_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace freshet::mysql::analysis
