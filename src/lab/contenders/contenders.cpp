#include "lab/contenders/contenders.h"

#include <fmt/core.h>

#include "lab/contenders/library_contenders.h"

namespace freshet::lab {
namespace {

config::Config config_for_lab(Site& site, const Conditions& conditions) {
  config::Config config{.source_url = site.options().source_url, .name = site.name(), .redis = site.redis().endpoint()};
  if (!conditions.replica_url.empty()) config.replicas = {conditions.replica_url};
  rules::Rule& rule = config.rules.emplace_back();
  rule.name = site.name();
  rule.where = "the lab";
  rule.key = rules::KeyTemplate(site.name() + ":{id}");
  rule.on = {{.table = site.name(), .where = rule.where}};
  rule.ttl = conditions.ttl;
  if (conditions.stepped) rule.fill_window = conditions.ttl;
  return config;
}

config::Config with_gateway_rule(config::Config config, Site& site, const Conditions& conditions, bool behind) {
  const db::Dialect dialect = site.table().dialect();
  rules::Rule& rule = config.rules.front();
  rule.load.emplace(site.table().load_query(conditions.width), dialect);
  rule.write.emplace(
      behind ? fmt::format("update {} set version = :value where id = :id", site.name())
             : fmt::format("update {} set version = version + 1 where id = :id and :value <> ''", site.name()),
      dialect);
  rule.behind = behind;
  return config;
}

}  // namespace

std::unique_ptr<Contender> make_contender(Site& site, const StrategyInfo& strategy, const Conditions& conditions) {
  using enum Mechanism;
  const Mechanism mechanism = strategy.mechanism;
  if (mechanism == classic || mechanism == lease) return make_library_contender(site, strategy, conditions);
  config::Config config = config_for_lab(site, conditions);
  // The binlog's reader decodes only the columns that are in some rule's key.
  if (mechanism == log_refresh && site.table().dialect() == db::Dialect::mysql) {
    config.rules.front().key = rules::KeyTemplate(site.name() + ":{id}:{version}");
  }
  if (mechanism != write_through && mechanism != write_behind) {
    return make_log_contender(site, strategy, conditions, std::move(config));
  }
  return make_gateway_contender(site,
                                with_gateway_rule(std::move(config), site, conditions, mechanism == write_behind));
}

void prepare_or_skip(const Site& site, const std::function<void()>& preparation) {
  try {
    preparation();
  } catch (const ConnectionError&) {
    throw;
  } catch (const Error& error) {
    site.throw_if_stopped();
    if (site.options().throwaway != nullptr) throw;
    throw Unfit(error.what());
  }
}

}  // namespace freshet::lab
