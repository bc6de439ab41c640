#include "follower/index/ancestor_finder.h"

#include <algorithm>
#include <optional>

#include "base/log.h"
#include "base/text.h"

namespace freshet::follower {
namespace {

constexpr std::size_t kKeysInALookup = 256;
constexpr int kRestAfterLookup = 4;
constexpr Duration kRestAfterFailure = std::chrono::seconds(1);
constexpr Duration kBarrierPatience = Millis(2);

}  // namespace

void AncestorFinder::step(const db::Schema& schema, model::Offset handled) {
  std::set<std::size_t> waiting;
  std::set<std::size_t> unresolved;
  for (const auto& [entry, lineage] : schema.lineages) {
    RuleIndex* index = index_.ready(entry.rule);
    if (index == nullptr || index->ancestry() == nullptr) continue;
    index->ancestry()->settle(handled);
    if (index->ancestry()->has_unasked()) waiting.insert(entry.rule);
    if (index->ancestry()->unresolved() > 0) unresolved.insert(entry.rule);
  }
  std::erase_if(failing_, [&unresolved](std::size_t rule) { return !unresolved.contains(rule); });
  busy_ = !waiting.empty();
  if (!busy_ || clock_.now() < next_) return;
  const auto turn = waiting.lower_bound(next_rule_);
  const std::size_t rule = turn == waiting.end() ? *waiting.begin() : *turn;
  next_rule_ = rule + 1;

  const Instant began = clock_.now();
  RuleIndex& index = *index_.ready(rule);
  look_up(schema, rule, index);
  index.ancestry()->await(barriers_.take(kBarrierPatience));
  index.ancestry()->settle(handled);
  next_ = clock_.now() + kRestAfterLookup * (clock_.now() - began);
  if (failing_.contains(rule)) next_ += kRestAfterFailure;
}

void AncestorFinder::look_up(const db::Schema& schema, std::size_t rule, RuleIndex& index) {
  std::vector<model::LookupId> entries;
  for (const auto& [entry, lineage] : schema.lineages) {
    if (entry.rule == rule) entries.push_back(entry);
  }
  const bool one_row = entries.size() == 1 && schema.lineages.at(entries.front()).one_row;

  Ancestry& ancestry = *index.ancestry();
  const Instant time = clock_.now();
  std::vector<IndexedKey*> keys;
  std::vector<db::Values> values;
  for (IndexedKey* key : ancestry.unasked(kKeysInALookup)) {
    const auto groups = index.groups().of(key->name());
    if (groups && groups->size() == 1) {
      keys.push_back(key);
      values.emplace_back(groups->front().begin(), groups->front().end());
    } else {
      ancestry.file(key, std::nullopt, false, time);
    }
  }

  try {
    const std::vector<db::Ancestors> found = keys.empty() ? std::vector<db::Ancestors>() : ask(entries, values);
    for (std::size_t place = 0; place < keys.size(); ++place) ancestry.file(keys[place], found[place], one_row, time);
    failing_.erase(rule);
  } catch (const db::LookupError& error) {
    if (failing_.insert(rule).second) {
      log::warning("new keys of {} will go with any cascade, since their parents cannot be looked up: {}",
                   quoted(rules_[rule].name), error.what());
    }
  }
}

std::vector<db::Ancestors> AncestorFinder::ask(const std::vector<model::LookupId>& entries,
                                               const std::vector<db::Values>& keys) {
  std::vector<db::Ancestors> all(keys.size(), std::vector<model::Ancestor>());
  for (const model::LookupId entry : entries) {
    const std::vector<db::Ancestors> found = database_.ancestors(entry, keys);
    for (std::size_t place = 0; place < keys.size(); ++place) {
      db::Ancestors& known = all[place];
      const db::Ancestors& more = found.at(place);
      if (!more) known.reset();
      if (known && more) known->insert(known->end(), more->begin(), more->end());
    }
  }
  return all;
}

}  // namespace freshet::follower
