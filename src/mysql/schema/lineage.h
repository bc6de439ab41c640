#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/schema.h"
#include "mysql/schema/cascade_edge.h"
#include "rules/rule.h"

namespace freshet::mysql {

class Catalog;

/// The foreign keys by which cascades can reach one table that a rule names. It has each key that can change a column
/// of another that it has, so a cascade that begins with a key that it lacks cannot alter which row is above which.
struct Lineage {
  struct Table {
    std::vector<CascadeEdge> up;    ///< To its parents.
    std::vector<CascadeEdge> down;  ///< To its children.
  };

  std::map<model::RelationId, Table> tables;  ///< The ruled one, and those above it.
  /// For each entry of `on` that needs this, the places of the rule's placeholders.
  std::map<model::LookupId, std::vector<std::size_t>> entries;

  /// Whether a child's own values give the ancestor, and there is nothing further up.
  bool ends_at(const CascadeEdge& edge) const;

  /// For one of `entries`, whose table is `ruled`.
  model::Lineage describe(const Catalog& catalog, model::RelationId ruled, model::LookupId entry) const;
};

struct Lineages {
  std::map<model::RelationId, Lineage> by_table;
  /// For each entry that needs a lineage and cannot have one, the cause and the fix, as sentences.
  std::map<model::LookupId, std::string> obstacles;
};

/// The columns of the changed row that may give an entry's placeholders, in the order of those.
std::vector<std::string> key_columns(const rules::Rule& rule, const db::Dependency& dependency);

/// For the entries without `via` of which a parent's DELETE would leave a placeholder unknown.
Lineages find_lineages(const Catalog& catalog, const rules::Rules& rules, const db::Derivations& derivations);

}  // namespace freshet::mysql
