#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "db/database.h"
#include "model/change.h"
#include "model/manifest.h"
#include "model/shape.h"
#include "rules/keys/key_form.h"
#include "rules/mapping/invalidation_trace.h"
#include "rules/rule.h"

namespace freshet::rules {

/// A changed row whose keys take a `via` query to find.
struct PendingLookup {
  db::Values arguments;
  db::Values from_row;  ///< For each placeholder, the row's value; nothing where it has none to give.
  InvalidationTrace::ChangeIndex origin = 0;  ///< Of the first change that asked it.

  bool operator<(const PendingLookup& other) const {
    return std::tie(arguments, from_row) < std::tie(other.arguments, other.from_row);
  }
};

/// What some changes mean for a rule with a model::Lineage.
struct Cascaded {
  Drop stale;              ///< Of these keys, only those below one of the batch's `relinked` have to go.
  bool parentless = true;  ///< Their rows are gone, or have no parent now.
  Drop moved;              ///< Keys whose rows may have other parents now.
};

/// What some changes call for.
struct InvalidationBatch {
  std::map<std::size_t, Drop> drops;  ///< By the index of the rule.
  std::map<model::LookupId, std::set<PendingLookup>> lookups;
  /// For each rule whose `via` queries have run: the error of one, with no value of a row in it, or else empty.
  std::map<std::size_t, std::string> lookup_errors;
  InvalidationTrace* trace = nullptr;  ///< If there is one, each change must be its current one while it is mapped.

  /// The caller knows which keys are below which ancestors, and wants the next two. If not, cascades are in `drops`.
  bool by_ancestor = false;
  std::map<std::size_t, Cascaded> cascaded;
  std::set<model::Ancestor> relinked;  ///< The rows below these are gone, or may have other ancestors. Zero is all.
};

/// Turns changes into keys, for one state of the schema. Whatever the log does not say becomes a pattern, as narrow as
/// the known values allow. Not thread-safe.
class Mapper {
 public:
  /// `rules` must outlive this. `earlier` gives the patterns of rules whose columns have gone.
  Mapper(const Rules& rules, std::shared_ptr<const db::Schema> schema, const model::Manifest& earlier);

  const std::shared_ptr<const db::Schema>& schema() const { return schema_; }
  const KeyForm& form(std::size_t rule) const { return forms_[rule]; }
  const model::KeyPattern& pattern(std::size_t rule) const { return forms_[rule].whole(); }
  const db::Dependency& dependency(model::LookupId id) const;

  /// The most `via` queries that one rule has.
  std::size_t most_lookups() const { return most_lookups_; }

  /// Whether the relation is a part of some table that a rule names.
  bool knows(model::RelationId relation) const { return dependents_.contains(relation); }

  bool is_shape(std::size_t rule) const { return (*rules_)[rule].shape.has_value(); }

  /// The keys of a rule that is a shape are stamps. It has none until this call.
  void track(std::size_t rule, model::Tracking tracking) { trackings_[rule] = std::move(tracking); }

  void map(const model::Change& change, InvalidationBatch& invalidations);

  /// Adds the keys that `row`, which the query `id` found for `pending`, stands for.
  void answer(model::LookupId id, const PendingLookup& pending, const db::Values& row,
              InvalidationBatch& invalidations) const;

  /// Adds the pattern of every key that the query could have led to.
  void give_up(model::LookupId id, const PendingLookup& pending, InvalidationBatch& invalidations) const;

 private:
  /// Where a relation's changes have a column; nothing if they lack it.
  using Place = std::optional<std::size_t>;

  /// How one entry of `on` reads one relation.
  struct Projection {
    model::LookupId id;
    bool counts_every_update = false;
    std::vector<Place> watched;
    std::vector<Place> arguments;
    std::vector<Place> placeholders;
    std::vector<db::Binding> bindings;
    std::vector<Place> key_columns;  ///< Of `placeholders`, those that the row gives.
    std::vector<Place> links;        ///< The columns of the entry's lineage, if it has one.
  };
  struct Projections {
    std::shared_ptr<const model::Relation> relation;
    std::vector<Projection> projections;
  };

  const std::vector<Projection>& projections_for(const std::shared_ptr<const model::Relation>& relation);
  Projection make_projection(model::LookupId id, const model::Relation& relation) const;
  bool read_values(const Projection& projection, const model::Change& change, const model::Row& row);
  void note_moves(const Projection& projection, const model::Change& change, InvalidationBatch& invalidations);
  void drop_all(model::LookupId id, const model::Change& change, std::string_view cause,
                InvalidationBatch& invalidations) const;
  static Drop& drop_below_ancestor(const Projection& projection, const model::Change& change,
                                   InvalidationBatch& invalidations);
  void map_row(const Projection& projection, const model::Change& change, const model::Row& row,
               InvalidationBatch& invalidations);
  void add(const InvalidationTrace::Provenance& provenance, std::span<const std::optional<std::string_view>> values,
           Drop& drop, InvalidationTrace* trace) const;
  std::optional<db::Values> arguments_of(const Projection& projection, const model::Change& change,
                                         const model::Row& row, Drop& drop) const;

  const Rules* rules_;
  std::shared_ptr<const db::Schema> schema_;
  std::vector<KeyForm> forms_;
  std::unordered_map<std::size_t, model::Tracking> trackings_;
  std::size_t most_lookups_ = 0;
  std::unordered_map<model::RelationId, std::vector<model::LookupId>> dependents_;
  std::unordered_map<model::RelationId, Projections> projections_;
  std::vector<std::optional<std::string_view>> values_;  ///< Kept between rows, to save allocations.
};

}  // namespace freshet::rules
