#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "mysql/analysis/lexer.h"
#include "mysql/schema/object_reader.h"
#include "rules/rule.h"

namespace freshet::mysql {

/// Keeps the analysis of each query until something that it was made from changes. The server is asked to prepare
/// each, and never to run it. It is shown a shape only if that is not understood, is quick to prepare, and names
/// no routine, since preparing one could call a client's choice of function.
class QueryAnalyses {
 public:
  /// One look at the schema. Calls throw as Connection does.
  class Round {
   public:
    /// All arguments must outlive this.
    Round(QueryAnalyses& analyses, ObjectReader& reader, const Naming& naming)
        : analyses_(analyses), reader_(reader), naming_(naming) {}

    /// See derive::DerivedRules::Analyse.
    std::shared_ptr<const derive::Analysis> analyse(const rules::Rule& rule, const db::SqlTemplate& sql);

    /// Forgets the queries that this round has not been asked about.
    void forget_others();

   private:
    Connection& session();
    void validate(const db::SqlTemplate& sql, derive::Analysis& analysis);
    void validate_shape(const db::SqlTemplate& sql, const ObjectMap& consulted, derive::Analysis& analysis);

    QueryAnalyses& analyses_;
    ObjectReader& reader_;
    const Naming& naming_;
    std::optional<Connection> session_;  ///< It has the settings of a load's.
    std::string sql_mode_;
    analysis::Syntax syntax_;
    std::set<const void*> done_;
    std::set<const void*> asked_;
    std::size_t waits_ = 0;
  };

  explicit QueryAnalyses(ConnectOptions connect) : connect_(std::move(connect)) {}

  /// Whether a Round could learn something although no object has changed: a lock has ended, or there is a new grant.
  bool in_doubt() const;

  /// The views of the queries that use one of `names`. How the server prints a view depends on what it reads.
  std::set<TableName> views_around(const std::set<TableName>& names) const;

 private:
  struct Entry {
    std::shared_ptr<const derive::Analysis> analysis;
    ObjectMap consulted;

    bool is_shape = false;  ///< There can be a thousand that will never run.

    bool in_doubt() const { return analysis->blocked || (!analysis->error.empty() && !is_shape); }
  };

  ConnectOptions connect_;
  std::map<std::tuple<std::string, rules::Functions, bool>, Entry> entries_;  ///< The flag is `is_shape`.
};

}  // namespace freshet::mysql
