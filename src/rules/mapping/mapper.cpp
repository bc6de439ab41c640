#include "rules/mapping/mapper.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "rules/mapping/binding.h"

namespace freshet::rules {
namespace {

using model::Cell;
using model::Change;
using Provenance = InvalidationTrace::Provenance;

Cell cell_at(const model::Row& row, std::optional<std::size_t> place) {
  return place ? row[*place] : Cell{};
}

bool may_differ(const Change& change, std::optional<std::size_t> place) {
  const Cell before = cell_at(change.before, place);
  const Cell after = cell_at(change.after, place);
  if (after.kind == Cell::Kind::unchanged) return false;
  return !before.known() || before.kind != after.kind || change.text(before) != change.text(after);
}

/// Empty for a change of one row.
std::string_view why_any_row(const Change& change) {
  if (change.kind == Change::Kind::truncate) return "was truncated";
  if (change.kind == Change::Kind::overflow) {
    return "had too many changes to keep while their commit was not yet visible";
  }
  return change.kind == Change::Kind::unlogged ? change.bytes : std::string_view();
}

void note_missing_value(const Change& change, std::string_view column, Drop& drop) {
  if (!drop.unsure.empty()) return;
  drop.unsure = fmt::format("the log lacks a value of {} in {}; `freshet check` says why", quoted(column),
                            quoted(change.relation->name));
}

}  // namespace

Mapper::Mapper(const Rules& rules, std::shared_ptr<const db::Schema> schema, const model::Manifest& earlier)
    : rules_(&rules), schema_(std::move(schema)) {
  for (std::size_t rule = 0; rule < rules.size(); ++rule) {
    const auto known = rules[rule].shape ? earlier.rules.end() : earlier.rules.find(definition_digest(rules[rule]));
    const model::KeyPattern* last_known = known == earlier.rules.end() ? nullptr : &known->second;
    std::vector<std::optional<std::string>> shapes = placeholder_shapes(rules, *schema_, rule);
    const std::vector<db::Dependency>& entries = dependencies(rules, schema_->derivations, rule);
    for (std::size_t index = 0; index < entries.size(); ++index) {
      for (const auto& [relation, fingerprint] : schema_->tables.at(entries[index].table).members) {
        dependents_[relation].push_back({rule, index});
      }
      if (last_known != nullptr && !entries[index].derived && is_undescribed(*schema_, {rule, index}))
        std::ranges::fill(shapes, std::nullopt);
    }
    const auto lookups = std::ranges::count_if(entries, [](const auto& entry) { return entry.via.has_value(); });
    most_lookups_ = std::max(most_lookups_, static_cast<std::size_t>(lookups));
    forms_.emplace_back(rules[rule].key, std::move(shapes), last_known, open_placeholders(rules, *schema_, rule));
  }
}

const db::Dependency& Mapper::dependency(model::LookupId id) const {
  return dependency_of(*rules_, *schema_, id);
}

void Mapper::map(const Change& change, InvalidationBatch& invalidations) {
  const bool relinks = change.kind == Change::Kind::relink;
  if (invalidations.by_ancestor && (relinks || change.ancestor != 0)) invalidations.relinked.insert(change.ancestor);
  if (relinks) return;
  for (const Projection& projection : projections_for(change.relation)) {
    if (is_shape(projection.id.rule) && !trackings_.contains(projection.id.rule)) continue;
    if (invalidations.by_ancestor && !projection.links.empty()) note_moves(projection, change, invalidations);
    if (const std::string_view cause = why_any_row(change); !cause.empty()) {
      drop_all(projection.id, change, cause, invalidations);
      continue;
    }
    const auto differs = [&change](Place place) { return may_differ(change, place); };
    if (change.kind == Change::Kind::update && !projection.counts_every_update &&
        std::ranges::none_of(projection.watched, differs)) {
      continue;
    }
    if (change.kind != Change::Kind::insert) map_row(projection, change, change.before, invalidations);
    const bool same_keys = change.kind == Change::Kind::update && std::ranges::none_of(projection.arguments, differs) &&
                           std::ranges::none_of(projection.key_columns, differs);
    if (change.kind != Change::Kind::remove && !same_keys) map_row(projection, change, change.after, invalidations);
  }
}

void Mapper::drop_all(model::LookupId id, const Change& change, std::string_view cause,
                      InvalidationBatch& invalidations) const {
  Drop& drop = invalidations.drops[id.rule];
  InvalidationTrace* trace = invalidations.trace;
  const std::vector<std::optional<std::string_view>> any((*rules_)[id.rule].key.placeholders().size());
  const Provenance provenance = Provenance::of(trace == nullptr ? 0 : trace->current(), id);
  if (is_shape(id.rule)) return add(provenance, any, drop, trace);
  drop.patterns.insert(pattern(id.rule));
  drop.unsure = fmt::format("{} {}", quoted(change.relation->name), cause);
  if (trace == nullptr) return;
  trace->add_pattern(provenance, (*rules_)[id.rule].key, any, pattern(id.rule));
  trace->add_wholesale(change.kind, drop.unsure, id.rule);
}

/// Returns false for a row that has no key.
bool Mapper::read_values(const Projection& projection, const Change& change, const model::Row& row) {
  values_.assign(projection.placeholders.size(), std::nullopt);
  for (std::size_t index = 0; index < values_.size(); ++index) {
    if (projection.bindings[index].from != db::Binding::From::row) continue;
    const Cell cell = cell_at(row, projection.placeholders[index]);
    if (cell.kind == Cell::Kind::null) return false;
    if (cell.known()) values_[index] = change.text(cell);
  }
  return true;
}

// It does not matter whether the rule's `columns` watch a foreign key. A row that leaves a key only leaves it an
// ancestor too many.
void Mapper::note_moves(const Projection& projection, const Change& change, InvalidationBatch& invalidations) {
  const std::size_t rule = projection.id.rule;
  if (!why_any_row(change).empty()) {
    invalidations.cascaded[rule].moved.patterns.insert(pattern(rule));
    return;
  }
  const auto differs = [&change](Place place) { return may_differ(change, place); };
  const bool moves = change.kind == Change::Kind::insert ||
                     (change.kind == Change::Kind::update &&
                      (std::ranges::any_of(projection.key_columns, differs) ||
                       (change.ancestor == 0 && std::ranges::any_of(projection.links, differs))));
  if (moves && read_values(projection, change, change.after))
    forms_[rule].add(values_, invalidations.cascaded[rule].moved);
}

Drop& Mapper::drop_below_ancestor(const Projection& projection, const Change& change,
                                  InvalidationBatch& invalidations) {
  Cascaded& cascaded = invalidations.cascaded[projection.id.rule];
  const auto is_null = [&change](Place place) { return cell_at(change.after, place).kind == Cell::Kind::null; };
  if (change.kind == Change::Kind::update && !std::ranges::all_of(projection.links, is_null))
    cascaded.parentless = false;
  return cascaded.stale;
}

void Mapper::map_row(const Projection& projection, const Change& change, const model::Row& row,
                     InvalidationBatch& invalidations) {
  if (!read_values(projection, change, row)) return;
  const auto is_missing = [&](std::size_t index) {
    return projection.bindings[index].from == db::Binding::From::row && !values_[index];
  };
  const auto places = std::views::iota(std::size_t{0}, values_.size());
  const bool by_ancestor = invalidations.by_ancestor && change.ancestor != 0 && !projection.links.empty() &&
                           &row == &change.before && std::ranges::any_of(places, is_missing);
  Drop& drop =
      by_ancestor ? drop_below_ancestor(projection, change, invalidations) : invalidations.drops[projection.id.rule];
  for (const std::size_t index : places) {
    if (is_missing(index)) note_missing_value(change, projection.bindings[index].column, drop);
  }
  const InvalidationTrace::ChangeIndex origin = invalidations.trace == nullptr ? 0 : invalidations.trace->current();
  if (auto arguments = arguments_of(projection, change, row, drop)) {
    invalidations.lookups[projection.id].insert({std::move(*arguments), {values_.begin(), values_.end()}, origin});
  } else {
    add(Provenance::of(origin, projection.id, false, by_ancestor), values_, drop, invalidations.trace);
  }
}

void Mapper::add(const Provenance& provenance, std::span<const std::optional<std::string_view>> values, Drop& drop,
                 InvalidationTrace* trace) const {
  if (is_shape(provenance.rule)) {
    // Past so many, it is quicker to drop the one stamp that all the shape's queries have read.
    constexpr std::size_t kMostStamps = 10'000;
    const model::Tracking& tracking = trackings_.at(provenance.rule);
    if (drop.keys.size() > kMostStamps) return;
    std::string stamp = tracking.stamp_for_change(drop.keys.size() < kMostStamps ? values : values.first(0));
    if (trace != nullptr) trace->add_key(provenance, stamp);
    if (drop.keys.empty() || drop.keys.back() != stamp) drop.keys.push_back(std::move(stamp));
    return;
  }
  forms_[provenance.rule].add(values, drop);
  if (trace == nullptr) return;
  const KeyTemplate& key = (*rules_)[provenance.rule].key;
  if (key.has_wildcard() || std::ranges::any_of(values, [](const auto& value) { return !value; })) {
    trace->add_pattern(provenance, key, values, pattern(provenance.rule));
  } else {
    trace->add_key(provenance, drop.keys.back());
  }
}

std::optional<db::Values> Mapper::arguments_of(const Projection& projection, const Change& change,
                                               const model::Row& row, Drop& drop) const {
  const std::optional<db::SqlTemplate>& via = dependency(projection.id).via;
  if (!via) return std::nullopt;
  db::Values arguments;
  for (const Place place : projection.arguments) {
    const Cell cell = cell_at(row, place);
    if (!cell.known()) {
      note_missing_value(change, via->parameters()[arguments.size()], drop);
      return std::nullopt;
    }
    arguments.emplace_back();
    if (cell.kind == Cell::Kind::value) arguments.back() = change.text(cell);
  }
  return arguments;
}

void Mapper::answer(model::LookupId id, const PendingLookup& pending, const db::Values& row,
                    InvalidationBatch& invalidations) const {
  const std::vector<model::Column>& columns = via_columns(*schema_, id);
  std::vector<std::optional<std::string_view>> values(pending.from_row.begin(), pending.from_row.end());
  const db::Dependency& entry = dependency(id);
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (entry.derived && entry.bindings[index].from != db::Binding::From::via) continue;
    const model::Column* column = find_column(
        columns, entry.derived ? entry.bindings[index].column : (*rules_)[id.rule].key.placeholders()[index]);
    if (column == nullptr) continue;
    values[index] = row.at(static_cast<std::size_t>(column - columns.data()));
    if (!values[index]) return;
  }
  add(Provenance::of(pending.origin, id, true), values, invalidations.drops[id.rule], invalidations.trace);
}

void Mapper::give_up(model::LookupId id, const PendingLookup& pending, InvalidationBatch& invalidations) const {
  const std::vector<std::optional<std::string_view>> values(pending.from_row.begin(), pending.from_row.end());
  add(Provenance::of(pending.origin, id, true), values, invalidations.drops[id.rule], invalidations.trace);
}

const std::vector<Mapper::Projection>& Mapper::projections_for(const std::shared_ptr<const model::Relation>& relation) {
  static const std::vector<Projection> none;
  const auto dependents = dependents_.find(relation->id);
  if (dependents == dependents_.end()) return none;
  Projections& cached = projections_[relation->id];
  if (cached.relation != relation) {
    cached = {.relation = relation};
    for (const model::LookupId id : dependents->second) cached.projections.push_back(make_projection(id, *relation));
  }
  return cached.projections;
}

Mapper::Projection Mapper::make_projection(model::LookupId id, const model::Relation& relation) const {
  // By name, since partitions order their columns as they like and old changes have the columns of their day.
  const auto place = [&relation](const std::string& name) -> Place {
    const auto found = std::ranges::find(relation.columns, name);
    if (found == relation.columns.end()) return std::nullopt;
    return static_cast<std::size_t>(found - relation.columns.begin());
  };
  const db::Dependency& entry = dependency(id);
  Projection projection{
      .id = id, .counts_every_update = entry.counts_every_update() || (!entry.derived && is_undescribed(*schema_, id))};
  for (const std::string& name : columns_read(*rules_, *schema_, id)) projection.watched.push_back(place(name));
  if (entry.via) {
    for (const std::string& name : entry.via->parameters()) projection.arguments.push_back(place(name));
  }
  if (const auto lineage = schema_->lineages.find(id); lineage != schema_->lineages.end()) {
    for (const std::string& name : lineage->second.columns) projection.links.push_back(place(name));
  }
  for (std::size_t index = 0; index < (*rules_)[id.rule].key.placeholders().size(); ++index) {
    const db::Binding& binding = projection.bindings.emplace_back(binding_of(*rules_, *schema_, id, index));
    projection.placeholders.push_back(place(binding.column));
    if (binding.from == db::Binding::From::row) projection.key_columns.push_back(projection.placeholders.back());
  }
  return projection;
}

}  // namespace freshet::rules
