#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "db/schema.h"
#include "db/schema_poller.h"
#include "postgres/analysis/analyzer.h"
#include "postgres/query/via_query.h"
#include "postgres/schema/catalog.h"
#include "postgres/setup/plan.h"
#include "rules/rule.h"

namespace freshet::postgres {

/// Reads what the database has for a set of rules. It changes nothing.
class Inspector {
 public:
  /// `name` is the publication's. The connection and the rules must outlive this. Call refresh() first.
  Inspector(Connection& connection, const rules::Rules& rules, std::string name);

  /// Returns whether anything has changed.
  bool refresh();

  /// The same, once shapes have been added to the rules or taken from them.
  void refresh_shapes();

  /// Has plan() publish these tables too, with the old values of all their columns. Call refresh() next.
  void want_whole(std::set<std::string> tables);

  /// Whether only want_whole() has asked for `table`.
  bool is_only_wanted(const std::string& table) const;

  /// Tells, on any connection and at any time, whether the catalog differs from what it is known to be now.
  std::function<db::SchemaPoll(Connection&)> change_detector() const;

  /// Whether refresh() could learn something although no transaction has ended.
  bool in_doubt() const;

  const std::string& name() const { return name_; }
  const rules::Rules& rules() const { return rules_; }
  const std::vector<db::Dependency>& dependencies(std::size_t rule) const;
  const Catalog& catalog() const { return catalog_; }
  const std::shared_ptr<const db::Schema>& schema() const { return schema_; }
  ViaQuery& via(model::LookupId id) { return *vias_.at(id); }

  /// See PlanOptions::prune.
  SetupPlan plan(bool prune) const;

 private:
  bool refresh(bool only_shapes);
  bool read_catalog();
  void follow_derivations();
  db::Schema make_schema() const;
  model::Table make_table(Oid root) const;

  Connection& connection_;
  const rules::Rules& rules_;
  std::string name_;
  Analyzer analyzer_;
  std::set<std::string> tables_;  ///< Those that are followed, and any others that `on` names.
  std::set<std::string> whole_tables_;
  std::set<Oid> result_types_;
  std::map<ViaQuery::Subject, ViaQuery> distinct_vias_;
  std::map<model::LookupId, ViaQuery*> vias_;
  std::string catalog_text_;
  Catalog catalog_;
  std::shared_ptr<const db::Schema> schema_;
};

/// Why no publication can have all changes to `relation`; empty if one can.
std::string never_logged(const CatalogRelation& relation);

}  // namespace freshet::postgres
