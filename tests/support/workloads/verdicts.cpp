#include "support/workloads/verdicts.h"

#include <fmt/core.h>

#include "drivers/drivers.h"
#include "rules/mapping/outline.h"
#include "support/workloads/drop_feed.h"

namespace freshet::support {

std::string rule_loading(const BaseDeployment& servers, const std::string& name, const std::string& sql,
                         const std::string& more) {
  const db::SqlTemplate query(sql, db::dialect_of(servers.source_url));
  std::string key = name;
  for (const std::string& parameter : query.parameters()) key += ":{" + parameter + "}";
  return fmt::format("[[cache]]\nkey = '{}'\nload = '''\n{}\n'''\n{}\n", key, sql, more);
}

std::string verdicts_for(const BaseDeployment& servers, const Keys& queries) {
  std::string rules;
  for (const std::string& sql : queries) rules += rule_loading(servers, fmt::format("q{}", &sql - queries.data()), sql);
  const config::Config config = config_for(servers, rules);
  const std::shared_ptr<const db::Schema> schema = drivers::open_source(config)->schema();
  std::string verdicts;
  for (const auto& [rule, derivation] : schema->derivations) {
    const auto verdict = static_cast<std::size_t>(outline_dependencies(config.rules, *schema, rule).verdict);
    verdicts += derivation.broken ? '-' : std::string_view("ewu").at(verdict);
  }
  return verdicts;
}

}  // namespace freshet::support
