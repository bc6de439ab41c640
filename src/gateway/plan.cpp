#include "gateway/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "gateway/caches.h"
#include "gateway/replies.h"

namespace freshet::gateway {
namespace {

Plan refusing(std::string_view reply) {
  return {.kind = Plan::Kind::refuse, .refusal = std::string(reply)};
}

bool is_of_hashes(Role role) {
  return role == Role::hgetall || role == Role::hget || role == Role::hmget || role == Role::hset ||
         role == Role::hmset;
}

/// A command that the gateway does not serve would change the cache alone, and so make it differ from SQL.
Plan plan_for_other(const Command& command, const Request& request, const rules::Router& router) {
  const bool script = command.role == Role::script;
  if (command.role == Role::expiry) return {};
  for (const std::size_t place : command.keys_written(request)) {
    const rules::Match match = router.find(request[place]);
    if (!match || !(script ? match.rule().writes_sql() : match.rule().has_sql())) continue;
    return refusing(error_reply(
        fmt::format("ERR {} could change {} in Redis but not in SQL. On a key of the rule {}, use {} or DEL.",
                    upper_case(request.front()), quoted(request[place]), quoted(match.rule().name),
                    is_hash(match.rule()) ? "HSET" : "SET")));
  }
  return {};
}

/// Whether the request is for another type of value than the rule has.
bool has_wrong_type(Role role, const rules::Rule& rule) {
  if (role == Role::mget || role == Role::del) return false;
  return is_of_hashes(role) != is_hash(rule);
}

}  // namespace

bool Plan::is_mixed() const {
  return std::ranges::any_of(keys, [](const KeyArgument& key) { return !key.match; });
}

bool Plan::writes_sql() const {
  return std::ranges::any_of(keys,
                             [this](const KeyArgument& key) { return key.match && runs_sql(role, key.match.rule()); });
}

bool runs_sql(Role role, const rules::Rule& rule) {
  return writes_keys(role) && role != Role::fill && (role == Role::del ? rule.erase : rule.write).has_value();
}

Plan plan_for(const Command& command, const Request& request, const rules::Router& router) {
  if (!reads_keys(command.role) && !writes_keys(command.role)) return plan_for_other(command, request, router);
  // Redis refuses it, in its own words.
  if (!command.takes(request)) return {};
  Plan plan{.role = command.role};
  for (const std::size_t place : command.keys_in(request)) {
    const rules::Match& match = plan.keys.emplace_back(KeyArgument{place, router.find(request[place])}).match;
    if (!match) continue;
    if (!match.refusal.empty()) return refusing(error_reply("ERR " + match.refusal));
    if (!has_wrong_type(command.role, match.rule())) {
      plan.kind = Plan::Kind::serve;
    } else if (match.rule().has_sql()) {
      return refusing(kWrongType);
    }
  }
  if (plan.kind == Plan::Kind::pass) return {};
  return plan;
}

}  // namespace freshet::gateway
