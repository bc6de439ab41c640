#include "follower/index/rule_index.h"

#include <algorithm>
#include <functional>

namespace freshet::follower {
namespace {

// Of keys that can be read in too many ways. They are tested against every group.
constexpr TagMap::Tag kAnyGroup = TagMap::kLast;

constexpr std::size_t kMostTested = 256;

// The groups of a rule without prefixes differ in their expressions, or in what comes before the first wildcard.
TagMap::Tag group_tag(const model::KeyPattern& group) {
  return std::hash<std::string>()(group.prefix + group.rest);
}

}  // namespace

RuleIndex::RuleIndex(const rules::KeyForm& form, bool cascades) : groups_(form), whole_({form.whole()}) {
  if (cascades) ancestry_.emplace();
}

IndexedKey* RuleIndex::add(std::string_view name, bool doubted) {
  if (!whole_.matches(name)) return nullptr;
  const auto [key, is_new] = keys_.insert(name);
  if (doubted && !key->doubted()) {
    key->doubt(true);
    doubted_.push_back(key);
  }
  if (!is_new) return nullptr;
  if (!groups_.have_prefixes()) file_in_groups(key);
  if (ancestry_) ancestry_->reset(key);
  return key;
}

void RuleIndex::file_in_groups(IndexedKey* key) {
  const auto groups = groups_.of(key->name());
  if (!groups) return by_group_.add(key, kAnyGroup);
  for (const rules::KeyGroups::Values& values : *groups) by_group_.add(key, group_tag(groups_.form().pattern(values)));
}

void RuleIndex::remove(IndexedKey* key) {
  by_group_.remove(key);
  if (ancestry_) ancestry_->remove(key);
  keys_.erase(key);
}

std::optional<std::vector<IndexedKey*>> RuleIndex::find(const model::KeyPattern& pattern, std::size_t most) {
  const bool is_whole = pattern == groups_.form().whole();
  const bool is_group = is_whole || groups_.is_group(pattern);
  // Its keys can be few among those with its prefix, and a sweep looks at those once for many patterns.
  if (!is_group) most = std::min(most, kMostTested);
  std::vector<IndexedKey*> found;
  if (is_whole || !is_group || groups_.have_prefixes()) {
    found = keys_.range(pattern.prefix, {}, most + 1);
    if (found.size() > most) return std::nullopt;
    if (is_whole || pattern.rest == model::kAnything) return found;
    auto& [rest, expression] = last_rest_;
    if (!expression || rest != pattern.rest) last_rest_ = {pattern.rest, model::compile_expression(pattern.rest)};
    std::erase_if(found, [&](const IndexedKey* key) {
      return !model::matches_all_of(*last_rest_.second, key->name().substr(pattern.prefix.size()));
    });
    return found;
  }
  by_group_.collect(kAnyGroup, kAnyGroup, most + 1, found);
  if (found.size() > most) return std::nullopt;
  if (!found.empty()) {
    const model::PatternSet group({pattern});
    std::erase_if(found, [&group](const IndexedKey* key) { return !group.matches(key->name()); });
  }
  by_group_.collect(group_tag(pattern), group_tag(pattern), most + 1, found);
  if (found.size() > most) return std::nullopt;
  return found;
}

void RuleIndex::relink(const rules::Drop& moved) {
  constexpr std::size_t kMostResetOneByOne = 100'000;
  if (!ancestry_) return;
  for (const std::string& name : moved.keys) {
    if (IndexedKey* key = keys_.find(name)) ancestry_->reset(key);
  }
  for (const model::KeyPattern& pattern : moved.patterns) {
    const auto keys = pattern == groups_.form().whole() ? std::nullopt : find(pattern, kMostResetOneByOne);
    if (!keys) return ancestry_->reset_below(0);
    for (IndexedKey* key : *keys) ancestry_->reset(key);
  }
}

void RuleIndex::begin_checks() {
  if (checking_.empty()) checking_ = std::exchange(doubted_, {});
}

// A key that is written after Redis has answered is announced again, and taken only after this returns.
void RuleIndex::check(model::KeyTracker& tracker, std::size_t most) {
  const auto page = std::span(checking_).last(std::min(most, checking_.size()));
  std::vector<std::string> names;
  names.reserve(page.size());
  for (const IndexedKey* key : page) names.emplace_back(key->name());
  const std::vector<model::Presence> found = tracker.presence(names);
  for (std::size_t index = 0; index < page.size(); ++index) {
    switch (found[index]) {
      case model::Presence::present:
        page[index]->doubt(false);
        break;
      case model::Presence::absent:
        remove(page[index]);
        break;
      case model::Presence::unknown:
        doubted_.push_back(page[index]);
        break;
    }
  }
  checking_.resize(checking_.size() - page.size());
}

std::size_t RuleIndex::bytes() const {
  return keys_.bytes() + by_group_.bytes() + (ancestry_ ? ancestry_->bytes() : 0) +
         (doubted_.size() + checking_.size()) * sizeof(void*);
}

}  // namespace freshet::follower
