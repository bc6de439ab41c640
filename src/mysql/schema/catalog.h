#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "mysql/replication/binlog/context.h"
#include "mysql/schema/definition.h"
#include "mysql/schema/lineage.h"
#include "rules/rule.h"

namespace freshet::mysql {

/// A table that a rule names, or whose changes can cascade to one. It need not exist.
struct WatchedTable {
  model::RelationId id = 0;
  TableDefinition definition;
  bool ruled = false;
  std::shared_ptr<const binlog::WantedTable> wanted;
  std::vector<CascadeEdge> links;  ///< To its watched children.
  std::set<model::RelationId> parents;
};

/// The watched tables at one time.
class Catalog {
 public:
  using Read = std::function<TableDefinition(const TableName&)>;

  /// `logs_cascades`: the server logs the rows that foreign keys change, so no lineage is needed.
  Catalog(const rules::Rules& rules, const db::Derivations& derivations, Naming naming, bool logs_cascades,
          const Read& read);

  const Naming& naming() const { return naming_; }
  bool logs_cascades() const { return logs_cascades_; }
  const Lineages& lineages() const { return lineages_; }
  const std::map<model::RelationId, WatchedTable>& tables() const { return tables_; }
  const WatchedTable& at(model::RelationId id) const { return tables_.at(id); }
  const WatchedTable& of_rule(std::string_view table) const { return *find(naming_.of_rule(table)); }

  /// Null if it is not watched.
  const WatchedTable* find(const TableName& name) const;

  /// `table`, and all whose changes can cascade to it.
  std::vector<const WatchedTable*> ancestry(const WatchedTable& table) const;

  /// Changes whenever the table's values may print differently, or other changes can cascade to it.
  std::string fingerprint(const WatchedTable& table) const;

  /// The same without the columns. See model::Table::frames.
  std::string frame(const WatchedTable& table) const;

  bool has_same_definitions(const Catalog& other) const;

  /// Whether the log has changes that are wanted by this one, and that `other` passes over.
  bool watches_more_than(const Catalog& other) const;

 private:
  WatchedTable& watch(const TableName& name, const Read& read);
  std::string fingerprint(const WatchedTable& table, std::span<const ColumnDefinition> columns) const;

  Naming naming_;
  bool logs_cascades_;
  bool prints_all_keys_;
  std::map<model::RelationId, WatchedTable> tables_;
  std::map<TableName, model::RelationId> ids_;
  Lineages lineages_;
};

}  // namespace freshet::mysql
