#include "gateway/commands/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "cache/read_through_cache.h"
#include "gateway/cache_aside/access.h"
#include "gateway/commands/replies.h"

namespace freshet::gateway {
namespace {

RequestPlan refusing(std::string_view reply) {
  return {.kind = RequestPlan::Kind::refuse, .refusal = std::string(reply)};
}

bool is_of_hashes(CommandRole role) {
  return role == CommandRole::hgetall || role == CommandRole::hget || role == CommandRole::hmget ||
         role == CommandRole::hset || role == CommandRole::hmset;
}

/// A command that the gateway does not serve would change the cache alone, and so make it differ from SQL.
std::string refusal_of_other(const Command& command, const redis::Request& request, const RequestPlan& plan) {
  if (command.role == CommandRole::expiry) return {};
  const std::vector<std::size_t> written = command.keys_written(request);
  for (const auto& [place, match] : plan.keys) {
    if (!match || !std::ranges::binary_search(written, place)) continue;
    if (!(command.role == CommandRole::script ? match.rule().writes_sql() : match.rule().has_sql())) continue;
    return error_reply(
        fmt::format("ERR {} could change {} in Redis but not in SQL. On a key of the rule {}, use {} or DEL.",
                    upper_case(request.front()), quoted(request[place]), quoted(match.rule().name),
                    cache::is_hash(match.rule()) ? "HSET" : "SET"));
  }
  return {};
}

/// Whether the request is for another type of value than the rule has.
bool has_wrong_type(CommandRole role, const rules::Rule& rule) {
  if (role == CommandRole::mget || role == CommandRole::del) return false;
  return is_of_hashes(role) != cache::is_hash(rule);
}

/// For a command that has a meaning of its own on a rule's key.
std::string refusal_of_own(CommandRole role, const RequestPlan& plan) {
  for (const auto& [place, match] : plan.keys) {
    if (match && !match.refusal.empty()) return error_reply("ERR " + match.refusal);
    if (match && match.rule().has_sql() && has_wrong_type(role, match.rule())) return std::string(kWrongType);
  }
  return {};
}

/// A cache-aside key in another spelling is Redis's alone. But whoever deletes it means that its row has changed.
void add_meant_keys(const redis::Request& request, const rules::Router& router, RequestPlan& plan) {
  for (std::size_t index = 0, named = plan.keys.size(); index < named; ++index) {
    const std::string& key = request[plan.keys[index].place];
    rules::Match meant =
        plan.keys[index].match || key.size() > kLongestRuleKey ? rules::Match() : router.respelled(key, false);
    if (!meant || meant.key == key) continue;
    if (plan.rewritten.empty()) plan.rewritten = request;
    plan.rewritten.push_back(meant.key);
    plan.keys.push_back({plan.rewritten.size() - 1, std::move(meant)});
  }
}

/// Whether a key that may be the rule's cannot be left to Redis. The first leader to have the rule purges it.
bool needs_rule(const rules::Route& guess) {
  return guess.basis().is_led || guess.rule().has_sql() || guess.rule().freshness.is_asked();
}

RequestPlan::Kind kind_of(const Command& command, const redis::Request& request, const RequestPlan& plan) {
  const CommandRole role = command.role;
  const bool is_own = reads_keys(role) || writes_keys(role);
  if (role == CommandRole::get || role == CommandRole::mget || is_freshets(role)) return RequestPlan::Kind::serve;
  if (is_own && (!plan.is_all_cache_aside() || plan.writes_sql())) return RequestPlan::Kind::serve;
  const bool has_own_key = std::ranges::any_of(
      plan.keys, [](const KeyArgument& key) { return key.match && key.match.rule().is_cache_aside(); });
  // What blocks takes data out of a key, or moves it within Redis, at a time that no guard could wait for.
  const bool is_guarded = has_own_key && !command.blocks && command.is_known &&
                          (command.writes || role == CommandRole::script || reads_value(request));
  return is_guarded ? RequestPlan::Kind::guard : RequestPlan::Kind::pass;
}

}  // namespace

bool RequestPlan::is_mixed() const {
  return std::ranges::any_of(keys, [](const KeyArgument& key) { return !key.match; });
}

bool RequestPlan::is_all_cache_aside() const {
  return std::ranges::all_of(keys,
                             [](const KeyArgument& key) { return !key.match || key.match.rule().is_cache_aside(); });
}

bool RequestPlan::writes_sql() const {
  return std::ranges::any_of(keys,
                             [this](const KeyArgument& key) { return key.match && runs_sql(role, key.match.rule()); });
}

bool runs_sql(CommandRole role, const rules::Rule& rule) {
  return writes_keys(role) && role != CommandRole::fill &&
         (role == CommandRole::del ? rule.erase : rule.write).has_value();
}

RequestPlan plan_for(const Command& command, const redis::Request& request, const rules::Router& router,
                     bool has_level) {
  // Redis refuses it, in its own words.
  if (!command.takes(request)) return {};
  RequestPlan plan{.role = command.role};
  for (const std::size_t place : command.keys_in(request)) {
    const std::string& key = request[place];
    if (key.size() > kLongestRuleKey && router.matches(key)) {
      return refusing(error_reply(fmt::format("ERR a rule's key may be up to {} long, and this one has {}",
                                              format_bytes(kLongestRuleKey), format_bytes(key.size()))));
    }
    rules::Match match = key.size() > kLongestRuleKey || is_absent_twin(key) ? rules::Match() : router.find(key);
    if (match.is_guess() && (has_level || needs_rule(*match.route)))
      return refusing(error_reply("ERR " + match.refusal));
    plan.keys.push_back({place, match.is_guess() ? rules::Match() : std::move(match)});
  }
  if (command.role == CommandRole::del) add_meant_keys(request, router, plan);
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
