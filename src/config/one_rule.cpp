#include "config/one_rule.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace freshet::config {

bool has_rule(const rules::Rules& rules, const std::string& name) {
  return std::ranges::any_of(rules,
                             [&name](const rules::Rule& rule) { return rule.name == name || rule.key.text() == name; });
}

std::string no_such_rule(const rules::Rules& rules, const std::string& name) {
  std::vector<std::string> names;
  for (const rules::Rule& rule : rules) names.push_back(rule.name);
  if (names.empty()) return fmt::format("there is no rule {}: the config has no [[cache]].", quoted(name));
  return fmt::format("there is no rule {}. The nearest is {}; `freshet check` lists them all.", quoted(name),
                     quoted(nearest(name, names).value_or("")));
}

const rules::Rule& find_rule(const rules::Rules& rules, const std::string& name) {
  auto found = std::ranges::find(rules, name, &rules::Rule::name);
  if (found == rules.end())
    found = std::ranges::find(rules, name, [](const rules::Rule& rule) { return rule.key.text(); });
  if (found == rules.end()) throw ConfigError(no_such_rule(rules, name));
  return *found;
}

Config with_rules(const Config& config, rules::Rules rules) {
  Config chosen = config;
  chosen.rules = std::move(rules);
  return chosen;
}

Config with_one_rule(const Config& config, const std::string& name) {
  return with_rules(config, {find_rule(config.rules, name)});
}

Config without_queries(Config config) {
  for (rules::Rule& rule : config.rules) {
    rule.load.reset();
    rule.audit_load.reset();
    rule.reads.clear();
  }
  return config;
}

}  // namespace freshet::config
