#pragma once

#include <deque>
#include <span>

#include "derive/query.h"
#include "postgres/analysis/dictionary.h"
#include "rules/rule.h"

namespace freshet::postgres {

/// A statement as the server has rewritten it, with its views and policies written out.
struct TreeRequest {
  std::string sql;
  std::vector<Oid> parameter_types;        ///< Zero, or none, leaves it to the server.
  std::optional<std::string> search_path;  ///< In place of the session's.
};

/// Throws SqlError and FormatError.
using ReadTree = std::function<Node(const TreeRequest&)>;

/// Turns PostgreSQL's tree of one statement into the model that dependencies are derived from.
class Translator {
 public:
  struct Options {
    const rules::Functions& functions;
    bool any_role = false;              ///< The application runs it, so any policy may apply.
    std::span<const std::string> path;  ///< Its schemas, if they are not the session's.
  };

  /// All must outlive this.
  Translator(Connection& connection, Dictionary& dictionary, const ReadTree& read_tree, const Options& options)
      : connection_(connection), dictionary_(dictionary), read_tree_(read_tree), options_(options) {}

  /// Throws Undescribed, and SqlError if the server refuses it or a lock is in the way.
  derive::Analysis analyse(const db::SqlTemplate& sql) &&;

 private:
  using ExprPtr = derive::ExprPtr;
  using SourcePtr = derive::SourcePtr;

  /// An entry of a query's range table.
  struct Range {
    const Node* entry = nullptr;
    derive::SourceId id = 0;
    std::map<std::size_t, ExprPtr> groups;  ///< Of PostgreSQL 18's entry for GROUP BY, those that have been used.
  };

  /// One query block.
  struct Scope {
    const Node* query = nullptr;
    Scope* outer = nullptr;
    std::vector<Range> ranges;
    std::span<const ExprPtr> arguments;  ///< What $1, $2 and so on are.
    bool any_role = false;
    derive::SourceId compared = 0;  ///< The subquery of the IN or ANY that is being translated.
  };

  struct Call {
    Oid function = 0;
    bool knows_arguments = false;

    bool operator==(const Call&) const = default;
  };

  /// Counts a node, and a level for as long as it lives. Throws FormatError past the limits.
  class Level {
   public:
    explicit Level(Translator& translator);
    ~Level() { --depth_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    std::size_t& depth_;
  };

  const Node& read_query(const TreeRequest& request);
  const Node& keep(Node tree);
  void note_object(std::string_view kind, const std::string& schema, const std::string& name,
                   const std::string& version);
  void note_shadows(const std::string& schema, const std::string& name);
  void note_unbounded(std::string why);
  void note_clock(std::string what);
  void note_outline(const Node& node);
  void note_runtime_clock(const Node& node);

  // In translator_queries.cpp.
  Scope open_scope(const Node& query, Scope& outer);
  derive::Select select(const Node& query, Scope& outer);
  void add_outputs(Scope& scope, derive::Select& select);
  SourcePtr subquery(const Node& query, Scope& outer, derive::SourceId id);
  SourcePtr source(const Node& item, Scope& scope);
  SourcePtr range_source(std::size_t index, Scope& scope);
  SourcePtr table_source(std::size_t index, Scope& scope);
  SourcePtr cte_source(const Range& range, Scope& scope);
  SourcePtr set_operation(const Node& operation, Scope& scope, derive::SourceId id);
  void add_arms(const Node& operation, Scope& scope, derive::Source& combined);
  ExprPtr policy(Oid id, const RelationInfo& relation, const Range& range);

  // In translator_expressions.cpp.
  ExprPtr expression(const Node& node, Scope& scope);
  void add_operands(const Node& node, Scope& scope, std::vector<ExprPtr>& operands);
  ExprPtr anything_of(const Node& node, Scope& scope);
  ExprPtr variable(const Node& node, Scope& scope);
  ExprPtr table_column(const Range& range, std::int64_t number);
  ExprPtr parameter(const Node& node, const Scope& scope);
  ExprPtr equality(const Node& comparison, const Node& left, const Node& right, Scope& scope);
  ExprPtr any_equality(const Node& node, Scope& scope);
  ExprPtr sublink(const Node& node, Scope& scope);
  ExprPtr connective(const Node& node, Scope& scope);
  ExprPtr coalesce(const Node& node, Scope& scope);

  // In translator_calls.cpp.
  ExprPtr call(const Node& node, Oid id, Scope& scope);
  void look_into(const FunctionInfo& function, const std::vector<Oid>& types, std::span<const ExprPtr> arguments,
                 Scope& scope, std::vector<ExprPtr>& operands);
  ExprPtr body(const FunctionInfo& function, const std::vector<Oid>& types, std::span<const ExprPtr> arguments,
               const Scope& caller);
  std::string body_as_query(const FunctionInfo& function, const std::vector<Oid>& types);
  void read_whole(const FunctionInfo& function, const std::string& table);

  Connection& connection_;
  Dictionary& dictionary_;
  const ReadTree& read_tree_;
  const Options& options_;
  derive::Analysis analysis_;
  std::deque<Node> trees_;
  std::vector<Call> calls_;
  std::optional<std::string> search_path_;  ///< That which the functions being called have set.
  std::set<std::string> read_whole_;
  std::string text_of_the_present_;  ///< A constant such as 'now'::text.
  bool reads_text_as_time_ = false;
  derive::SourceId last_id_ = 0;
  std::size_t depth_ = 0;
  std::size_t nodes_ = 0;
};

/// Without the semicolons and comments at its end.
std::string_view without_semicolon(std::string_view sql);

/// The setting that has just these schemas.
std::string search_path_of(std::span<const std::string> schemas);

/// The keys of all names that `sql` may have. Throws ConfigError for an open quote.
ObjectKeys names_in(std::string_view sql);

}  // namespace freshet::postgres
