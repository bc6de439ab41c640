#pragma once

#include <map>
#include <set>
#include <string>

#include "db/derivation.h"
#include "model/schema.h"

namespace freshet::db {

/// What the database has for the tables and queries that the rules name.
struct Schema {
  Derivations derivations;
  std::map<std::string, model::Table> tables;  ///< By the name that the dependencies use; there is one for each.
  std::map<model::LookupId, model::LookupResult> lookups;
  /// For the entries that Database::ancestors() can be asked about.
  std::map<model::LookupId, model::Lineage> lineages;
  std::set<model::RelationId> logged;  ///< Every relation that is in the log now, whether or not a rule names it.
  bool announced = false;              ///< Each schema change leaves an entry in the log.

  bool operator==(const Schema&) const = default;
};

}  // namespace freshet::db
