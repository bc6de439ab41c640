#include "follower/schema_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "rules/mapping/binding.h"

namespace freshet::follower {

using model::Entry;
using model::RelationId;

SchemaWatch::SchemaWatch(const rules::Rules& rules, db::Database& database, model::Manifest known)
    : rules_(rules), database_(database), manifest_(std::move(known)) {
  for (std::size_t index = 0; index < rules.size(); ++index) {
    definitions_.push_back(definition_digest(rules[index]));
    for (const db::Dependency& dependency : rules[index].on) rules_by_table_[dependency.table].insert(index);
  }
}

Purges SchemaWatch::review(db::Depth depth) {
  db::Review review = database_.review(depth);
  quiet_ = review.quiet;
  unfinished_ = review.unfinished;
  if (mapper_ && mapper_->schema() == review.schema) return {};
  return adopt(std::move(review.schema));
}

Purges SchemaWatch::adopt(std::shared_ptr<const db::Schema> schema) {
  const std::shared_ptr<const db::Schema> earlier = mapper_ ? mapper_->schema() : nullptr;
  mapper_.emplace(rules_, std::move(schema), manifest_);
  model::Manifest next{.removed = manifest_.removed};
  std::map<std::size_t, std::string> reasons;
  for (const auto& [name, table] : mapper_->schema()->tables) {
    next.tables[name] = table.members;
    if (const std::string reason = difference(name, table); !reason.empty()) {
      for (const std::size_t rule : rules_by_table_.at(name)) reasons.try_emplace(rule, reason);
    }
  }

  Purges purges;
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    const std::string& key = rules_[rule].key.text();
    const model::KeyPattern& pattern = next.rules[definitions_[rule]] = mapper_->pattern(rule);
    next.outlines[definitions_[rule]] = {rules_[rule].name, key, rules_[rule].load.has_value()};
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

std::string SchemaWatch::difference(const std::string& name, const model::Table& table) {
  const auto known = manifest_.tables.find(name);
  if (known == manifest_.tables.end() || known->second == table.members) return {};
  if (!table.exists()) return fmt::format("the table {} is gone", quoted(name));
  // A partition that is made ahead of its rows, as is done daily, changes no query's result.
  const auto harmless = [&](const auto& member) {
    return known->second.contains(member.first) || database_.never_written(member.first);
  };
  if (!known->second.empty() && std::ranges::includes(table.members, known->second) &&
      std::ranges::all_of(table.members, harmless)) {
    return {};
  }
  return fmt::format("the definition of the table {}, or how it is logged, changed", quoted(name));
}

void SchemaWatch::note_unwatched(const db::Schema* earlier) {
  unwatched_.clear();
  blind_ = {};
  for (const auto& [name, table] : mapper_->schema()->tables) {
    const model::Table* before = earlier == nullptr ? nullptr : &earlier->tables.at(name);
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
  for (const Entry& entry : entries) {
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
  return purges;
}

bool SchemaWatch::is_stranger(RelationId relation, model::Offset commit) const {
  return !mapper_->knows(relation) && !mapper_->schema()->logged.contains(relation) && !is_covered(relation, commit);
}

bool SchemaWatch::is_covered(RelationId relation, model::Offset commit) const {
  const auto covered = covered_.find(relation);
  return covered != covered_.end() && commit < covered->second;
}

void SchemaWatch::purge_table(const std::string& name, const std::string& reason, Purges& purges) const {
  for (const std::size_t rule : rules_by_table_.at(name)) {
    purges[{Cause::schema_changed, reason}].insert({rules_[rule].key.text(), mapper_->pattern(rule)});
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
