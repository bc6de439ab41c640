#include "config/reload.h"

#include <algorithm>
#include <span>

#include "base/error.h"

namespace freshet::config {
namespace {

class Keeper {
 public:
  explicit Keeper(std::vector<std::string>& ignored) : ignored_(ignored) {}

  template <class Value>
  void operator()(const char* name, const Value& running, Value& read) const {
    if (running != read) ignored_.emplace_back(name);
    read = running;
  }

 private:
  std::vector<std::string>& ignored_;
};

void keep_gateway(const GatewayOptions& running, GatewayOptions& read, const Keeper& keep) {
  keep("the host of [gateway] listen", running.listen.host, read.listen.host);
  keep("the port of [gateway] listen", running.listen.port, read.listen.port);
  if (running.listen.tls_key.empty() != read.listen.tls_key.empty()) {
    keep("tls_certificate", running.listen.tls_certificate, read.listen.tls_certificate);
    keep("tls_key", running.listen.tls_key, read.listen.tls_key);
  }
  keep("ports", running.ports, read.ports);
  keep("allow_unauthenticated", running.allow_unauthenticated, read.allow_unauthenticated);
  keep("threads", running.threads, read.threads);
  keep("max_connections", running.max_connections, read.max_connections);
  keep("max_request", running.max_request, read.max_request);
  keep("max_output", running.max_output, read.max_output);
  keep("max_load", running.max_load, read.max_load);
  keep("sql_connections", running.sql_connections, read.sql_connections);
  keep("timeout", running.timeout, read.timeout);
}

bool is_used_alike(const rules::Rule& left, const rules::Rule& right) {
  return left.definition == right.definition && left.write == right.write && left.erase == right.erase &&
         left.behind == right.behind && left.refresh == right.refresh && left.audit_load == right.audit_load;
}

bool takes_over_backlog(const rules::Rule& next, const rules::Rule& earlier) {
  return next.key.text() == earlier.key.text() && next.behind && next.format == earlier.format &&
         (next.write || !earlier.write) && (next.erase || !earlier.erase);
}

/// Judged by the text before their first placeholders.
bool may_share_keys(const rules::Rule& left, const rules::Rule& right) {
  const auto start_of = [](std::string_view key) { return key.substr(0, key.find_first_of("{}")); };
  const std::string_view one = start_of(left.key.text());
  const std::string_view other = start_of(right.key.text());
  return one.starts_with(other) || other.starts_with(one);
}

/// Whether the writes that `old` has put in the backlog would still be its own under `next`. The first match wins.
bool keeps_backlog(const rules::Rule& old, const rules::Rules& running, const rules::Rules& next) {
  const std::span earlier(running.data(), &old);
  for (const rules::Rule& rule : next) {
    if (takes_over_backlog(rule, old)) return true;
    const auto has_its_key = [&rule](const rules::Rule& each) { return each.key.text() == rule.key.text(); };
    if (may_share_keys(rule, old) && std::ranges::none_of(earlier, has_its_key)) return false;
  }
  return false;
}

}  // namespace

Reload Reload::of(const Config& running, Config read) {
  // Rules that were written for other servers must not be run against these.
  if (read.source_url != running.source_url || read.redis_url != running.redis_url || read.name != running.name)
    throw ConfigError("a `url` or the `name` has changed, which takes a restart. Restart Freshet, or change it back.");
  if (read.gateway.has_value() != running.gateway.has_value())
    throw ConfigError("adding or removing [gateway] takes a restart. Restart Freshet, or change it back.");

  Reload reload{std::move(read)};
  Config& next = reload.config;
  const Keeper keep(reload.ignored);
  next.redis = running.redis;
  keep("replicas", running.replicas, next.replicas);
  keep("[http]", running.http, next.http);
  if (next.gateway) keep_gateway(*running.gateway, *next.gateway, keep);

  for (const rules::Rule& rule : next.rules) {
    if (std::ranges::none_of(running.rules, [&](const rules::Rule& old) { return is_used_alike(rule, old); }))
      reload.unchecked.push_back(rule);
  }
  reload.retires_write_behind = std::ranges::any_of(running.rules, [&](const rules::Rule& old) {
    return old.writes_behind() && !keeps_backlog(old, running.rules, next.rules);
  });
  reload.removes_load = std::ranges::any_of(running.rules, [&](const rules::Rule& old) {
    return old.load &&
           std::ranges::none_of(next.rules, [&](const rules::Rule& rule) { return rule.key.text() == old.key.text(); });
  });
  return reload;
}

}  // namespace freshet::config
