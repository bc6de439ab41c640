#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "derive/derived_rules.h"
#include "postgres/analysis/dictionary.h"
#include "postgres/analysis/translator.h"

namespace freshet::postgres {

/// Derives what some rules' SQL means, and keeps that up to date. It reads a query again only if something that the
/// query uses, or could use, has changed: each reading puts the query's tree into the server's log, unless the role may
/// set log_min_messages. Calls throw as Connection does.
class Analyzer {
 public:
  /// Both must outlive this.
  Analyzer(Connection& connection, const rules::Rules& rules);

  /// Call it when the rules have changed.
  void list_queries();

  /// `catalog` has the tables of the rules' own entries. Returns whether any derivation has changed. Throws
  /// ConnectionError if a new session would have another search_path.
  bool refresh(const Catalog& catalog);

  const derive::DerivedRules& derived() const { return derived_; }

  /// Whether refresh() could learn something although no transaction has ended.
  bool in_doubt() const;

  /// Tells, on any connection and at any time, whether refresh() may find a change.
  std::function<bool(Connection&)> change_detector() const;

  struct Question {
    std::string sql;
    rules::Functions functions;
    bool any_role = false;                         ///< The application runs it.
    std::optional<std::vector<std::string>> path;  ///< Of a shape.

    auto operator<=>(const Question&) const = default;
  };

  struct Answer {
    ObjectKeys used;
    std::string stamp;  ///< Of those, from before the query was read. Empty if it has to be read again.
    std::shared_ptr<const derive::Analysis> analysis;
  };

 private:
  struct Query {
    db::SqlTemplate sql;
    Answer answer;
  };

  bool read_outdated();
  bool read(const Question& question, Query& query);
  Node read_tree(const TreeRequest& request, bool may_wait);
  void require_same_path_settings();
  void require_usable(const std::vector<std::string>& schemas);

  Connection& connection_;
  const rules::Rules& rules_;
  Dictionary dictionary_;
  derive::DerivedRules derived_;
  std::map<Question, Query> queries_;
  std::optional<std::string> path_settings_;
  bool met_lock_ = false;
};

/// An expression for what ALTER ROLE and ALTER DATABASE have said of the search_path of new sessions.
inline constexpr std::string_view kPathSettings =
    "(select concat(string_agg(concat(setrole, ' ', setdatabase, ' ', item), ' ' order by setrole, setdatabase))"
    " from pg_db_role_setting, unnest(setconfig) as item where starts_with(item, 'search_path=')"
    " and setrole in (0, (select oid from pg_roles where rolname = session_user))"
    " and setdatabase in (0, (select oid from pg_database where datname = current_database())))";

}  // namespace freshet::postgres
