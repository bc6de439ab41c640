#include "gateway/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "gateway/access.h"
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
std::string refusal_of_other(const Command& command, const Request& request, const Plan& plan) {
  if (command.role == Role::expiry) return {};
  const std::vector<std::size_t> written = command.keys_written(request);
  for (const auto& [place, match] : plan.keys) {
    if (!match || !std::ranges::binary_search(written, place)) continue;
    if (!(command.role == Role::script ? match.rule().writes_sql() : match.rule().has_sql())) continue;
    return error_reply(
        fmt::format("ERR {} could change {} in Redis but not in SQL. On a key of the rule {}, use {} or DEL.",
                    upper_case(request.front()), quoted(request[place]), quoted(match.rule().name),
                    is_hash(match.rule()) ? "HSET" : "SET"));
  }
  return {};
}

/// Whether the request is for another type of value than the rule has.
bool has_wrong_type(Role role, const rules::Rule& rule) {
  if (role == Role::mget || role == Role::del) return false;
  return is_of_hashes(role) != is_hash(rule);
}

/// For a command that has a meaning of its own on a rule's key.
std::string refusal_of_own(Role role, const Plan& plan) {
  for (const auto& [place, match] : plan.keys) {
    if (match && !match.refusal.empty()) return error_reply("ERR " + match.refusal);
    if (match && match.rule().has_sql() && has_wrong_type(role, match.rule())) return std::string(kWrongType);
  }
  return {};
}

/// A cache-aside key in another spelling is Redis's alone. But whoever deletes it means that its row has changed.
void add_meant_keys(const Request& request, const rules::Router& router, Plan& plan) {
  for (std::size_t index = 0, named = plan.keys.size(); index < named; ++index) {
    const std::string& key = request[plan.keys[index].place];
    rules::Match meant = plan.keys[index].match ? rules::Match() : router.respelled(key, false);
    if (!meant || meant.key == key) continue;
    if (plan.rewritten.empty()) plan.rewritten = request;
    plan.rewritten.push_back(meant.key);
    plan.keys.push_back({plan.rewritten.size() - 1, std::move(meant)});
  }
}

Plan::Kind kind_of(const Command& command, const Request& request, const Plan& plan) {
  const Role role = command.role;
  const bool is_own = reads_keys(role) || writes_keys(role);
  if (role == Role::get || role == Role::mget || is_freshets(role)) return Plan::Kind::serve;
  if (is_own && (!plan.is_all_cache_aside() || plan.writes_sql())) return Plan::Kind::serve;
  const bool has_own_key = std::ranges::any_of(
      plan.keys, [](const KeyArgument& key) { return key.match && key.match.rule().is_cache_aside(); });
  // What blocks takes data out of a key, or moves it within Redis, at a time that no guard could wait for.
  const bool is_guarded = has_own_key && !command.blocks && command.is_known &&
                          (command.writes || role == Role::script || reads_value(request));
  return is_guarded ? Plan::Kind::guard : Plan::Kind::pass;
}

}  // namespace

bool Plan::is_mixed() const {
  return std::ranges::any_of(keys, [](const KeyArgument& key) { return !key.match; });
}

bool Plan::is_all_cache_aside() const {
  return std::ranges::all_of(keys,
                             [](const KeyArgument& key) { return !key.match || key.match.rule().is_cache_aside(); });
}

bool Plan::writes_sql() const {
  return std::ranges::any_of(keys,
                             [this](const KeyArgument& key) { return key.match && runs_sql(role, key.match.rule()); });
}

bool runs_sql(Role role, const rules::Rule& rule) {
  return writes_keys(role) && role != Role::fill && (role == Role::del ? rule.erase : rule.write).has_value();
}

Plan plan_for(const Command& command, const Request& request, const rules::Router& router) {
  // Redis refuses it, in its own words.
  if (!command.takes(request)) return {};
  Plan plan{.role = command.role};
  for (const std::size_t place : command.keys_in(request))
    plan.keys.push_back({place, is_absent_twin(request[place]) ? rules::Match() : router.find(request[place])});
  if (command.role == Role::del) add_meant_keys(request, router, plan);
  if (std::ranges::none_of(plan.keys, [](const KeyArgument& key) { return static_cast<bool>(key.match); })) return {};

  const bool is_own = reads_keys(command.role) || writes_keys(command.role);
  const std::string refusal = is_own ? refusal_of_own(command.role, plan) : refusal_of_other(command, request, plan);
  if (!refusal.empty()) return refusing(refusal);
  plan.kind = kind_of(command, request, plan);
  for (const auto& [place, match] : plan.keys) {
    if (!match || !match.rule().is_cache_aside() || place >= request.size() || match.key == request[place]) continue;
    if (plan.rewritten.empty()) plan.rewritten = request;
    plan.rewritten[place] = match.key;
  }
  return plan;
}

}  // namespace freshet::gateway
