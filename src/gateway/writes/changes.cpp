#include "gateway/writes/changes.h"

#include <fmt/core.h>

#include <map>

#include "gateway/commands/replies.h"
#include "model/fields.h"

namespace freshet::gateway {
namespace {

/// Returns a refusal, or nothing.
std::string read_set_options(const redis::Request& request, SetOptions& options) {
  for (std::size_t at = 3; at < request.size(); ++at) {
    const std::string word = upper_case(request[at]);
    const bool timed = (word == "EX" || word == "PX" || word == "EXAT" || word == "PXAT") && at + 1 < request.size();
    if (word == "GET") {
      options.wants_old = true;
    } else if ((word == "NX" || word == "XX") && (options.condition.empty() || options.condition == word)) {
      options.condition = word;
    } else if ((timed || word == "KEEPTTL") && (options.expiry.empty() || options.expiry == word)) {
      options.expiry = word;
      if (timed) options.amount = request[++at];
    } else {
      return error_reply("ERR syntax error");
    }
  }
  // The old value's time has been used up by a value that is gone.
  if (options.expiry == "KEEPTTL") options.expiry.clear();
  return {};
}

std::string read_options(const redis::Request& request, CommandRole role, SetOptions& options) {
  if (role == CommandRole::setnx) options.condition = "NX";
  if (role == CommandRole::getset) options.wants_old = true;
  if (role == CommandRole::setex || role == CommandRole::psetex)
    options = {role == CommandRole::setex ? "EX" : "PX", request[2]};
  if (role == CommandRole::fill && request.size() > 5) return error_reply("ERR syntax error");
  if (role == CommandRole::fill && request.size() == 5) options = {"PX", request[4]};
  if (std::string refusal = role == CommandRole::set ? read_set_options(request, options) : ""; !refusal.empty())
    return refusal;
  if (options.expiry.empty()) return {};
  constexpr std::int64_t kLongest = INT64_MAX / 2000;
  const auto amount = parse_integer<std::int64_t>(options.amount);
  if (!amount) return error_reply("ERR value is not an integer or out of range");
  if (*amount <= 0 || *amount > kLongest) {
    return error_reply(fmt::format("ERR invalid expire time in '{}' command", role == CommandRole::setex    ? "setex"
                                                                              : role == CommandRole::psetex ? "psetex"
                                                                                                            : "set"));
  }
  options.amount = std::to_string(*amount);
  return {};
}

model::Value take_value(redis::Request& request, CommandRole role, std::size_t key_place) {
  if (role == CommandRole::del) return std::nullopt;
  if (role != CommandRole::hset && role != CommandRole::hmset) {
    const bool skips_one = role == CommandRole::setex || role == CommandRole::psetex || role == CommandRole::fill;
    return std::move(request[key_place + (skips_one ? 2 : 1)]);
  }
  std::map<std::string_view, std::string_view> fields;
  for (std::size_t at = 2; at < request.size(); at += 2) fields[request[at]] = request[at + 1];
  std::string packed;
  for (const auto& [name, value] : fields) model::append_field(packed, name, value);
  return packed;
}

}  // namespace

Changes take_changes(redis::Request& request, const RequestPlan& plan) {
  Changes changes;
  changes.refusal = read_options(request, plan.role, changes.options);
  if (changes.refusal.empty() && plan.writes_sql() &&
      (changes.options.wants_old || !changes.options.condition.empty())) {
    changes.refusal =
        error_reply(fmt::format("ERR NX, XX and GET go by the cache, but the rule {} writes to SQL. Use a plain SET.",
                                quoted(plan.keys.front().match.rule().name)));
  }
  if (!changes.refusal.empty()) return changes;
  std::map<std::string_view, std::size_t> cached_at;
  for (const auto& [place, match] : plan.keys) {
    model::Value value = take_value(request, plan.role, place);
    if (!match) {
      if (changes.others.empty()) changes.others.push_back(request.front());
      changes.others.push_back(request[place]);
      if (value) changes.others.push_back(std::move(*value));
    } else if (runs_sql(plan.role, match.rule())) {
      (match.rule().behind ? changes.behind : changes.through).push_back({match.route, {match.key, std::move(value)}});
    } else if (plan.role == CommandRole::fill || match.rule().is_cache_aside()) {
      const auto [known, is_new] = cached_at.try_emplace(match.key, changes.cached.size());
      if (is_new) changes.cached.emplace_back();
      changes.cached[known->second] = {match.route, {match.key, std::move(value)}};
    } else if (changes.options.condition != "NX") {
      changes.dropped.push_back({match.route, {match.key}});
    }
  }
  return changes;
}

}  // namespace freshet::gateway
