#include "derive/derived_rules.h"

#include <algorithm>

#include "rules/mapping/binding.h"

namespace freshet::derive {

bool DerivedRules::update(const Analyse& analyse, const Context& context) {
  std::map<std::size_t, Inputs> all;
  for (std::size_t index = 0; index < rules_.size(); ++index) {
    const rules::Rule& rule = rules_[index];
    if (!rule.is_derived()) continue;
    Inputs& inputs = all[index] = {.search_path = context.search_path, .definition = rule.definition};
    for (const rules::RuleQuery& query : rule.queries()) inputs.analyses.push_back(analyse(rule, query));
    for (const db::Dependency& entry : rule.on) inputs.tables.push_back(context.resolve(entry.table));
  }
  const auto has_left = [&](const auto& entry) {
    return !all.contains(entry.first) || all.at(entry.first).definition != inputs_.at(entry.first).definition;
  };
  bool changed = std::erase_if(derivations_, has_left) > 0;
  for (const auto& [index, inputs] : all) {
    if (inputs_.contains(index) && inputs_.at(index) == inputs) continue;
    const auto is_blocked = [](const auto& analysis) { return analysis->blocked && analysis->selects.empty(); };
    const bool stands = derivations_.contains(index) && std::ranges::any_of(inputs.analyses, is_blocked);
    db::Derivation next = stands ? derivations_.at(index) : derive(rules_[index], inputs.analyses, context);
    next.blocked = next.blocked || stands;
    const auto [place, is_new] = derivations_.try_emplace(index);
    changed = changed || is_new || place->second != next;
    place->second = std::move(next);
  }
  inputs_ = std::move(all);
  return changed;
}

std::set<std::string> DerivedRules::tables() const {
  std::set<std::string> names;
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    for (const db::Dependency& entry : dependencies(rules_, derivations_, rule)) names.insert(entry.table);
  }
  return names;
}

}  // namespace freshet::derive
