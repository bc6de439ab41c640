#include "audit/subject.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "config/flag.h"
#include "config/key_variables.h"
#include "config/one_rule.h"
#include "config/url.h"
#include "drivers/drivers.h"
#include "rules/formats/json_path.h"
#include "rules/keys/key_spelling.h"

namespace freshet::audit {
namespace {

rules::Rule one_line_rule(const OneLineRule& given, db::Dialect dialect) {
  rules::Rule rule{.audit_decoder = std::string(trim(given.decoder)),
                   .audit_interpreter = std::string(trim(given.interpreter)),
                   .audit_stream = given.stream,
                   .where = "--load"};
  if (!given.interpreter.empty() && !rule.has_shipped_decoder())
    throw ConfigError("--interpreter runs a decoder that Freshet ships. Give --decoder django, rails or laravel.");
  rule.load = config::read_flag("--load", [&] { return db::SqlTemplate(given.load, dialect); });
  rule.key = config::read_flag("--key", [&] { return config::expand_key(given.key, rule.load->parameters()).key; });
  rule.name = rule.key.text();
  const std::vector<std::string>& placeholders = rule.key.placeholders();
  for (const std::string& parameter : rule.load->parameters()) {
    if (std::ranges::find(placeholders, parameter) != placeholders.end()) continue;
    throw ConfigError(fmt::format("--load: the parameter {} is not a placeholder of the key. Put {{{}}} in --key.",
                                  quoted(parameter), one_line(parameter)));
  }
  if (rule.load->parameters().empty() && !placeholders.empty()) {
    throw ConfigError(
        fmt::format("--load has no parameter, so it gives every key the same value. Write :{0} for {{{0}}}.",
                    one_line(placeholders.front())));
  }
  const std::vector<std::string> formats = rules::format_names();
  rule.format = static_cast<rules::Format>(std::ranges::find(formats, given.format) - formats.begin());
  if (!given.path.empty())
    rule.audit_path = config::read_flag("--path", [&] { return rules::parse_json_path(given.path); });
  rule.ttl = config::read_flag("--ttl", [&] { return parse_duration(given.ttl); });
  if (rule.ttl == Millis(0)) throw ConfigError("--ttl is zero. Give a longer time, or leave it out.");
  return rule;
}

}  // namespace

config::Config one_line_config(const OneLineRule& given) {
  config::Config config;
  config.source_url = config::read_flag("--source", [&] { return config::expand_variables(trim(given.source_url)); });
  config::read_flag("--source", [&] { config::check_source_url(config.source_url); });
  config.redis = config::read_flag(
      "--redis", [&] { return redis::Endpoint::parse(config::expand_variables(trim(given.redis_url))); });
  config.rules = {one_line_rule(given, db::dialect_of(config.source_url))};
  return config;
}

rules::Router route_config(const config::Config& config, const std::stop_token& stop) {
  const std::unique_ptr<db::Source> source = drivers::open_source(config, {.stop = stop});
  rules::Router router(config.rules, *source->schema(), db::dialect_of(config.source_url));
  // A table that cannot be followed, such as an unlogged one, can still be audited. So the rules need fit only this
  // far.
  const auto lost = std::ranges::find(router.routes(), nullptr);
  if (lost == router.routes().end()) return router;
  source->fitting_schema();
  const rules::Rule& rule = config.rules[static_cast<std::size_t>(lost - router.routes().begin())];
  throw ConfigError(fmt::format("{}: the columns of the key {} cannot be found. Run `freshet check`.", rule.where,
                                quoted(rule.key.text())));
}

rules::Router route_one_line(const config::Config& config, bool will_repair) {
  const rules::Rule& rule = config.rules.front();
  db::Schema schema = *drivers::open_source(config)->fitting_schema();
  std::vector<db::Placeholder>& placeholders = schema.derivations.at(0).placeholders;
  for (std::size_t place = 0; place < placeholders.size(); ++place) {
    if (placeholders[place].bound || placeholders[place].shape != model::kAnything) continue;
    placeholders[place].shape = "[^:]+";
    const std::string& name = rule.key.placeholders()[place];
    const std::string advice = rules::variable_advice(rule.key, name);
    if (!advice.empty() && !placeholders[place].used) log::warning("--key: {}", advice);
    const std::string doubt = fmt::format("cannot tell which table's column --load sets equal to :{}", one_line(name));
    if (will_repair) {
      throw ConfigError(doubt + ", so --repair could delete keys that are not the rule's. Write a config for it.");
    }
    log::warning("{}, so {{{}}} matches anything but a colon", doubt, name);
  }
  return {config.rules, schema, db::dialect_of(config.source_url)};
}

std::vector<bool> choose_rules(const rules::Rules& rules, const std::vector<std::string>& names) {
  std::vector<bool> chosen(rules.size(), names.empty());
  for (const std::string& name : names)
    chosen[static_cast<std::size_t>(&config::find_rule(rules, name) - rules.data())] = true;
  return chosen;
}

AuditServers::AuditServers(const config::Config& config, RateLimiter limiter, Millis timeout)
    : keyspace_(config.redis, config.name),
      // A replica's lag would make right keys look wrong.
      database_(drivers::open_load_servers(
          {.url = config.source_url, .connections = RowLoader::kConnections, .timeout = timeout})),
      decoders_(limiter.stop()),
      comparator_(keyspace_, *database_, std::ref(decoders_), std::move(limiter)) {}

}  // namespace freshet::audit
