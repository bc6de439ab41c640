#include "follower/takeover/removed_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace freshet::follower {
namespace {

using model::Manifest;
using model::RemovedRule;

class RemovalFinder {
 public:
  RemovalFinder(const Manifest& before, const Manifest& after, const MayDelete& may_delete)
      : before_(before), after_(after), may_delete_(may_delete) {
    for (const auto& [definition, outline] : after.outlines) {
      definitions_.emplace(after.rules.at(definition), definition);
      templates_.insert(outline.key_template);
      names_.insert({outline.name, outline.key_template});
    }
  }

  Removals run(const std::set<model::Purge>& pending) && {
    std::ranges::copy_if(before_.removed, std::back_inserter(result_.remembered),
                         [this](const RemovedRule& rule) { return !definitions_.contains(rule.pattern); });
    for (const auto& [definition, pattern] : before_.rules) {
      if (!after_.rules.contains(definition)) remove({before_.outline_of(definition), pattern});
    }
    std::ranges::copy_if(pending, std::inserter(result_.resumed, result_.resumed.end()),
                         [this](const model::Purge& purge) { return goes_on(purge); });
    forget_oldest();
    return std::move(result_);
  }

 private:
  static constexpr std::string_view kForbidden = "Redis does not let this user delete them";

  bool may_delete(const model::KeyPattern& pattern) const { return !may_delete_ || may_delete_(pattern); }

  void remove(const RemovedRule& rule) {
    if (const auto heir = definitions_.find(rule.pattern); heir != definitions_.end()) {
      // A new rule is purged anyway. One that was there all along would keep the values of a `load` that is gone.
      if (rule.outline.has_load && before_.rules.contains(heir->second))
        result_.purges.insert({after_.outlines.at(heir->second).key_template, rule.pattern});
      return;
    }
    std::erase_if(result_.remembered, [&rule](const RemovedRule& other) { return other.pattern == rule.pattern; });
    result_.remembered.push_back(rule);
    needed_.insert(rule.pattern);
    if (rule.outline.key_template.empty()) {
      leave(rule, "Redis does not say whether it had a `load`");
    } else if (!rule.outline.has_load) {
      leave(rule, "it had no `load`");
    } else if (!may_delete(rule.pattern)) {
      leave(rule, kForbidden);
    } else {
      result_.purges.insert({rule.outline.key_template, rule.pattern});
    }
  }

  void leave(const RemovedRule& rule, std::string_view cause) {
    const std::vector<std::string> names = names_of_removed(rule.outline);
    const auto name = std::find_if(names.begin(), std::prev(names.end()),
                                   [this](const std::string& word) { return !names_.contains(word); });
    result_.warnings.push_back(
        fmt::format("the rule {0} has been removed, or its key has changed. Its old keys are left, since {1}, and "
                    "nothing keeps them fresh. To drop them, run: freshet purge {0}",
                    quoted(*name), cause));
  }

  bool goes_on(const model::Purge& purge) {
    if (templates_.contains(purge.key_template)) return true;
    const auto rule = std::ranges::find_if(result_.remembered, [&purge](const RemovedRule& removed) {
      return removed.outline.has_load && removed.outline.key_template == purge.key_template;
    });
    if (rule == result_.remembered.end()) return false;
    needed_.insert(rule->pattern);
    if (may_delete(purge.pattern)) return true;
    leave(*rule, kForbidden);
    return false;
  }

  void forget_oldest() {
    std::vector<RemovedRule>& rules = result_.remembered;
    for (auto rule = rules.begin(); rule != rules.end() && rules.size() > Removals::kMostRemembered;) {
      rule = needed_.contains(rule->pattern) ? std::next(rule) : rules.erase(rule);
    }
  }

  const Manifest& before_;
  const Manifest& after_;
  const MayDelete& may_delete_;
  // Of the present rules.
  std::map<model::KeyPattern, std::string> definitions_;
  std::set<std::string> templates_;
  std::set<std::string> names_;

  std::set<model::KeyPattern> needed_;  ///< Of the removed rules that must not be forgotten yet.
  Removals result_;
};

}  // namespace

Removals find_removals(const Manifest& before, const std::set<model::Purge>& pending, const Manifest& after,
                       const MayDelete& may_delete) {
  return RemovalFinder(before, after, may_delete).run(pending);
}

std::vector<std::string> names_of_removed(const model::RuleOutline& outline) {
  std::vector<std::string> names{outline.name};
  if (!outline.key_template.empty()) names.push_back(outline.key_template);
  names.push_back(outline.name + " (removed)");
  return names;
}

}  // namespace freshet::follower
