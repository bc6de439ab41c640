#include "follower/schema_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "rules/keys/route_basis.h"
#include "rules/mapping/binding.h"

namespace freshet::follower {

using model::Entry;
using model::RelationId;

SchemaWatch::SchemaWatch(const rules::Rules& rules, db::Database& database, model::Manifest known,
                         db::SplitBrain split_brain, std::shared_ptr<const db::MemoSettings> memo)
    : list_(rules),
      database_(database),
      split_brain_(std::move(split_brain)),
      memo_(std::move(memo)),
      manifest_(std::move(known)) {
  definitions_.reserve(rules.size());
  for (const rules::Rule& rule : rules) definitions_.push_back(definition_digest(rule));
  if (!memo_) return;
  session_ = database.session();
  std::vector<model::Shape> stored;
  for (const auto& [id, each] : manifest_.memo.shapes) {
    if (!each.shape.sql.empty()) stored.push_back(each.shape);
  }
  try {
    if (!stored.empty()) follow_shapes(stored);
  } catch (const db::LookupError& error) {
    log::warning("cached functions start afresh, since their queries cannot be read again: {}", error.what());
  }
}

Purges SchemaWatch::review(db::Depth depth) {
  db::Review review = database_.review(depth);
  quiet_ = review.quiet;
  unfinished_ = review.unfinished;
  if (mapper_ && mapper_->schema() == review.schema && !has_news_of_hosts() && !has_other_shapes_) return {};
  has_other_shapes_ = false;
  return adopt(std::move(review.schema));
}

Purges SchemaWatch::adopt(std::shared_ptr<const db::Schema> schema) {
  const std::shared_ptr<const db::Schema> earlier = mapper_ ? mapper_->schema() : nullptr;
  mapper_.emplace(rules_, std::move(schema), manifest_);
  model::Manifest next{.removed = manifest_.removed, .split_brain = split_brain_()};
  rules_by_table_.clear();
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    for (const db::Dependency& entry : dependencies(rules_, mapper_->schema()->derivations, rule))
      rules_by_table_[entry.table].insert(rule);
  }
  std::map<std::size_t, std::string> reasons = compare_tables(next);

  track_shapes(reasons, next);

  Purges purges;
  for (std::size_t rule = 0; rule < list_.configured(); ++rule) {
    const std::string& key = rules_[rule].key.text();
    const model::KeyPattern& pattern = next.rules[definitions_[rule]] = mapper_->pattern(rule);
    next.outlines[definitions_[rule]] = {rules_[rule].name, key, rules_[rule].load.has_value()};
    note_fit(rule, next);
    for (const std::string& reason : {note_uncached(rule, next), compare_sql(rule, next)}) {
      if (!reason.empty()) reasons.try_emplace(rule, reason);
    }
    const auto known = manifest_.rules.find(definitions_[rule]);
    if (known == manifest_.rules.end()) {
      purges[{Cause::rule_changed, "a rule is new or has changed"}].insert({key, pattern});
    } else if (reasons.contains(rule) || known->second != pattern) {
      // Keys that are spelled as the old type printed them are the rule's too.
      const std::string& reason = reasons.try_emplace(rule, "the type of a placeholder has changed").first->second;
      purges[{Cause::schema_changed, reason}].insert({{key, pattern}, {key, known->second}});
    }
  }

  std::set<RelationId> departed;
  for (const auto& [name, members] : manifest_.tables) {
    for (const auto& [relation, fingerprint] : members) {
      if (!mapper_->knows(relation)) departed.insert(relation);
    }
  }
  cover(departed);
  note_unwatched(earlier.get());
  if (next != manifest_) ++revision_;
  manifest_ = std::move(next);
  return purges;
}

void SchemaWatch::remember(std::vector<model::RemovedRule> removed) {
  manifest_.removed = std::move(removed);
  ++revision_;
}

bool SchemaWatch::is_read_by_sql(std::size_t rule, const std::string& table) const {
  const db::Derivations& derivations = mapper_->schema()->derivations;
  const auto found = derivations.find(rule);
  return found != derivations.end() && found->second.read.contains(table);
}

/// Puts the tables into `next`, and returns why each rule that has to be purged for them is.
std::map<std::size_t, std::string> SchemaWatch::compare_tables(model::Manifest& next) {
  std::map<std::size_t, std::string> reasons;
  for (const auto& [name, table] : mapper_->schema()->tables) {
    next.tables[name] = table.members;
    const auto known = manifest_.tables.find(name);
    const std::string of_all = known == manifest_.tables.end() ? "" : difference(name, known->second, table.members);
    const auto frames = manifest_.frames.find(name);
    const std::string of_frames =
        of_all.empty() || frames == manifest_.frames.end() ? of_all : difference(name, frames->second, table.frames);
    for (const std::size_t rule : rules_by_table_.at(name)) {
      const bool is_read = is_read_by_sql(rule, name);
      if (is_read && table.exists()) next.frames[name] = table.frames;
      // The columns that the SQL reads are a part of its meaning.
      const bool has_meaning = rules_[rule].shape || manifest_.meanings.contains(definitions_[rule]);
      const std::string& reason = is_read && has_meaning ? of_frames : of_all;
      if (!reason.empty()) reasons.try_emplace(rule, reason);
    }
  }
  return reasons;
}

/// Puts into `next` what the rule's keys look like, and what it names that is not there.
void SchemaWatch::note_fit(std::size_t rule, model::Manifest& next) const {
  const std::string& definition = definitions_[rule];
  const std::optional<model::KeyShapes> shapes = rules::key_shapes(rules_, rule, *mapper_->schema());
  if (shapes && mapper_->form(rule).shapes_known()) {
    next.shapes[definition] = *shapes;
  } else if (const auto known = manifest_.shapes.find(definition); known != manifest_.shapes.end()) {
    next.shapes.insert(*known);
  }

  const std::vector<std::string> misfits = rules::unbound_names(rules_, *mapper_->schema(), rule);
  const auto known = manifest_.misfits.find(definition);
  if (misfits.empty()) {
    if (known != manifest_.misfits.end()) log::info("the rule {} fits the schema again", quoted(rules_[rule].name));
    return;
  }
  next.misfits[definition] = misfits.front();
  if (known == manifest_.misfits.end() || known->second != misfits.front() || revision_ == 0)
    log::error("{}", rules::misfit_problem(rules_[rule].name, misfits.front()));
}

/// Puts into `next` why the rule's values must not be cached, and returns why it has to be purged for that, if it has.
std::string SchemaWatch::note_uncached(std::size_t rule, model::Manifest& next) const {
  const std::string& definition = definitions_[rule];
  const auto known = manifest_.uncached.find(definition);
  const bool was_uncached = known != manifest_.uncached.end();
  std::string why = rules::why_uncached(*mapper_->schema(), rule);
  // With no pattern from before, no sweep would find its keys.
  const bool is_formless = !mapper_->form(rule).shapes_known() && !next.shapes.contains(definition) &&
                           (was_uncached || !manifest_.rules.contains(definition));
  if (why.empty() && is_formless && next.misfits.contains(definition)) why = next.misfits.at(definition);
  if (!why.empty() && (!was_uncached || known->second != why || revision_ == 0))
    log::error("{}", rules::uncached_problem(rules_[rule].name, why));
  if (why.empty()) why = next.split_brain;

  if (why.empty()) return was_uncached ? "its values can be cached again" : "";
  next.uncached[definition] = why;
  return was_uncached ? "" : "its values can no longer be cached";
}

/// Puts what the rule's SQL means into `next`, and returns why it has to be purged for that, if it has.
std::string SchemaWatch::compare_sql(std::size_t rule, model::Manifest& next) const {
  const auto found = mapper_->schema()->derivations.find(rule);
  if (found == mapper_->schema()->derivations.end()) return {};
  const db::Derivation& derivation = found->second;
  const std::string& definition = definitions_[rule];
  if (!derivation.meaning.empty()) next.meanings[definition] = derivation.meaning;
  const std::string known = manifest_.meaning_of(definition);
  if (known.empty()) return derivation.extends ? "its SQL reads more than its `on` has" : "";
  return known == derivation.meaning ? "" : "a table, a view or a function that its SQL uses has changed";
}

std::string SchemaWatch::difference(const std::string& name, const model::Members& known,
                                    const model::Members& members) {
  if (known == members) return {};
  if (members.empty()) return fmt::format("the table {} is gone", quoted(name));
  // A partition that is made ahead of its rows, as is done daily, changes no query's result.
  const auto harmless = [&](const auto& member) {
    return known.contains(member.first) || database_.never_written(member.first);
  };
  if (!known.empty() && std::ranges::includes(members, known) && std::ranges::all_of(members, harmless)) return {};
  return fmt::format("the definition of the table {}, or how it is logged, changed", quoted(name));
}

void SchemaWatch::note_unwatched(const db::Schema* earlier) {
  unwatched_.clear();
  blind_ = {};
  for (const auto& [rule, derivation] : mapper_->schema()->derivations) {
    if (derivation.blocked && !rules_[rule].shape) unwatched_.insert(mapper_->pattern(rule));
  }
  for (const auto& [name, table] : mapper_->schema()->tables) {
    if (rules_[*rules_by_table_.at(name).begin()].shape) continue;
    const model::Table* before =
        earlier == nullptr || !earlier->tables.contains(name) ? nullptr : &earlier->tables.at(name);
    if (!table.exists() && (before == nullptr || before->exists())) {
      log::warning("the table {} does not exist; it will be followed once it does", quoted(name));
    }
    if (!table.blind.empty() && (before == nullptr || before->blind != table.blind)) {
      log::error(
          "the table {} cannot be followed: {}. Its rules are swept over and over until that is mended; run "
          "`freshet check`.",
          quoted(name), table.blind);
    }
    if (table.exists() && table.blind.empty()) continue;
    for (const std::size_t rule : rules_by_table_.at(name)) {
      if (rules_[rule].shape) break;
      unwatched_.insert(mapper_->pattern(rule));
      if (table.exists()) blind_.add(mapper_->pattern(rule), mapper_->pattern(rule));
    }
  }
}

Purges SchemaWatch::review_for(std::span<const Entry> entries) {
  const auto hints = [this](const Entry& entry) {
    return entry.schema_changed || std::ranges::any_of(entry.changes, [&](const model::Change& change) {
             return is_stranger(change.relation->id, entry.commit);
           });
  };
  if (std::ranges::none_of(entries, hints)) return {};
  Purges purges = review();

  // A partition can come and go between two reviews, and then only the log knows that it was there.
  std::set<RelationId> strangers;
  std::vector<model::Attachment> attachments;
  std::set<std::string> redefined;
  for (const Entry& entry : entries) {
    redefined.insert(entry.redefined.begin(), entry.redefined.end());
    for (const model::Attachment& attachment : entry.attachments) {
      if (!is_covered(attachment.child, entry.commit)) attachments.push_back(attachment);
    }
    for (const model::Change& change : entry.changes) {
      if (is_stranger(change.relation->id, entry.commit)) strangers.insert(change.relation->id);
    }
  }
  for (const auto& [name, table] : mapper_->schema()->tables) {
    const auto left = [&members = table.members](const model::Attachment& attachment) {
      return members.contains(attachment.parent) && !members.contains(attachment.child);
    };
    if ((table.open_ended && !strangers.empty()) || std::ranges::any_of(attachments, left)) {
      purge_table(name, fmt::format("a partition or the schema of the table {} may have come and gone", quoted(name)),
                  purges);
    }
  }
  cover(strangers);
  purge_redefined(redefined, purges);
  return purges;
}

// A definition can be changed and changed back between two reviews.
void SchemaWatch::purge_redefined(const std::set<std::string>& objects, Purges& purges) {
  for (const auto& [rule, derivation] : mapper_->schema()->derivations) {
    const model::Purge purge{rules_[rule].key.text(), mapper_->pattern(rule)};
    const auto is_used = [&sql = derivation](const std::string& name) {
      return sql.objects.contains(name) || sql.transients.contains(name);
    };
    const auto has_it = [&purge](const auto& entry) { return entry.second.contains(purge); };
    if (std::ranges::none_of(objects, is_used)) continue;
    if (rules_[rule].shape) {
      renew_shape(rule);
    } else if (std::ranges::none_of(purges, has_it)) {
      purges[{Cause::schema_changed, "something that its SQL names has been defined again"}].insert(purge);
    }
  }
}

bool SchemaWatch::is_stranger(RelationId relation, model::Offset commit) const {
  return !mapper_->knows(relation) && !mapper_->schema()->logged.contains(relation) && !is_covered(relation, commit);
}

bool SchemaWatch::is_covered(RelationId relation, model::Offset commit) const {
  const auto covered = covered_.find(relation);
  return covered != covered_.end() && commit < covered->second;
}

void SchemaWatch::purge_table(const std::string& name, const std::string& reason, Purges& purges) {
  for (const std::size_t rule : rules_by_table_.at(name)) {
    if (rules_[rule].shape) {
      renew_shape(rule);
    } else {
      purges[{Cause::schema_changed, reason}].insert({rules_[rule].key.text(), mapper_->pattern(rule)});
    }
  }
}

void SchemaWatch::cover(const std::set<RelationId>& relations) {
  // Forgetting one costs at most another purge.
  constexpr std::size_t kMostCovered = 100'000;
  if (relations.empty()) return;
  if (covered_.size() > kMostCovered) covered_.clear();
  const model::Offset offset = database_.barrier().position.offset;
  for (const RelationId relation : relations) covered_[relation] = offset;
}

}  // namespace freshet::follower
