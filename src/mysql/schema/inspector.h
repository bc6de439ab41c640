#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "db/schema.h"
#include "db/schema_poller.h"
#include "derive/derived_rules.h"
#include "mysql/query/ancestor_query.h"
#include "mysql/query/via_query.h"
#include "mysql/replication/statement.h"
#include "mysql/schema/catalog.h"
#include "mysql/schema/query_analyses.h"

namespace freshet::mysql {

/// What an Inspector has found at one time. A model::LookupId means something only within one of these.
struct Inspection {
  std::shared_ptr<const Catalog> catalog;
  std::shared_ptr<const db::Schema> schema;
  std::map<model::LookupId, std::shared_ptr<ViaQuery>> vias;
};

/// Reads what the database has for a set of rules. It changes nothing. Calls throw as Connection does.
class Inspector {
 public:
  /// `connect` is what `connection` was made from. The connection and the rules must outlive this. Call refresh()
  /// first.
  Inspector(Connection& connection, const ConnectOptions& connect, const rules::Rules& rules);

  /// If it throws, as when DDL has a table locked, all is as it was.
  void refresh();

  /// The same, but it reads no more than `statement` can have changed.
  void refresh_after(const Statement& statement);

  /// The same, once shapes have been added to the rules or taken from them.
  void refresh_shapes();

  /// Whether anything that it has read may be otherwise after `statement`.
  bool is_touched_by(const Statement& statement) const;

  /// Of the views and routines that the rules use, those whose definitions `statement` may have replaced. See
  /// model::Entry::redefined.
  std::vector<std::string> redefined_by(const Statement& statement) const;

  /// Tells, on any connection and at any time, whether the catalog differs from what it is known to be now.
  std::function<db::SchemaPoll(Connection&)> change_detector() const;

  /// Tries again the queries that are in doubt.
  void review_queries();

  const rules::Rules& rules() const { return rules_; }

  const std::shared_ptr<const Inspection>& inspection() const { return inspection_; }

  /// Both are the same object for as long as nothing has changed.
  const std::shared_ptr<const Catalog>& catalog() const { return inspection_->catalog; }
  const std::shared_ptr<const db::Schema>& schema() const { return inspection_->schema; }

  /// See db::Database::lookup().
  std::vector<db::FoundRow> lookup(const Inspection& as_of, model::LookupId query,
                                   std::span<const db::Values> arguments) {
    return as_of.vias.at(query)->run(session_, arguments);
  }

  /// See db::Database::ancestors().
  std::vector<db::Ancestors> ancestors(const Inspection& as_of, model::LookupId entry,
                                       std::span<const db::Values> keys) {
    return ancestor_query_.run(*as_of.catalog, entry, keys);
  }

 private:
  void read_settings();
  void read(const ObjectReader::IsStale& is_stale);
  std::vector<ObjectMap::const_iterator> objects_named_by(const Statement& statement) const;
  void describe(std::shared_ptr<const Catalog> catalog);
  void describe_vias(Inspection& next, db::Schema& schema);
  model::Table make_table(const Catalog& catalog, const WatchedTable& watched) const;
  std::string not_in_log(const TableDefinition& table) const;

  Connection& connection_;
  const rules::Rules& rules_;
  LookupSession session_;
  /// By the table and the text, so that entries share them.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<ViaQuery>> vias_;
  AncestorQuery ancestor_query_;
  std::optional<Naming> naming_;
  bool logs_cascades_ = false;
  std::string only_schemas_;  ///< binlog_do_db.
  std::string left_out_schemas_;
  ObjectMap objects_;  ///< All that the catalog and the analyses were made from.
  QueryAnalyses analyses_;
  derive::DerivedRules derived_;
  std::shared_ptr<const Inspection> inspection_ = std::make_shared<const Inspection>();
};

}  // namespace freshet::mysql
