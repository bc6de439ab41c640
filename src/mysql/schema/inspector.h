#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "db/schema.h"
#include "db/schema_poller.h"
#include "mysql/query/ancestor_query.h"
#include "mysql/query/via_query.h"
#include "mysql/schema/catalog.h"

namespace freshet::mysql {

/// Reads what the database has for a set of rules. It changes nothing. Calls throw as Connection does.
class Inspector {
 public:
  /// `connect` is what `connection` was made from. The connection and the rules must outlive this. Call refresh()
  /// first.
  Inspector(Connection& connection, const ConnectOptions& connect, const rules::Rules& rules);

  /// If it throws, as when DDL has a table locked, all is as it was.
  /// With `only`, it reads no more than DDL on those tables can have changed.
  void refresh(const std::set<TableName>* only = nullptr);

  /// Tells, on any connection and at any time, whether the catalog differs from what it is known to be now.
  std::function<db::SchemaPoll(Connection&)> change_detector() const;

  /// Tries again the `via` queries that are in doubt.
  void review_lookups();

  const rules::Rules& rules() const { return rules_; }

  /// Both are the same object for as long as nothing has changed.
  const std::shared_ptr<const Catalog>& catalog() const { return catalog_; }
  const std::shared_ptr<const db::Schema>& schema() const { return schema_; }

  /// See db::Database::lookup().
  std::vector<db::FoundRow> lookup(model::LookupId query, std::span<const db::Values> arguments) {
    return vias_.at(query).run(session_, arguments);
  }

  /// See db::Database::ancestors().
  std::vector<db::Ancestors> ancestors(model::LookupId entry, std::span<const db::Values> keys) {
    return ancestor_query_.run(*catalog_, entry, keys);
  }

 private:
  void describe(bool all);
  model::Table make_table(const WatchedTable& watched) const;
  std::string not_in_log(const TableDefinition& table) const;

  Connection& connection_;
  const rules::Rules& rules_;
  LookupSession session_;
  std::map<model::LookupId, ViaQuery> vias_;
  AncestorQuery ancestor_query_;
  std::optional<Naming> naming_;
  bool logs_cascades_ = false;
  std::string only_schemas_;  ///< binlog_do_db.
  std::string left_out_schemas_;
  std::shared_ptr<const Catalog> catalog_;
  std::shared_ptr<const db::Schema> schema_;
};

}  // namespace freshet::mysql
