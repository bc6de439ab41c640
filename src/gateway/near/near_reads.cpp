#include "gateway/near/near_reads.h"

#include "gateway/commands/replies.h"

namespace freshet::gateway {

std::string_view NearReads::get(Caller& caller, const rules::Route& route, std::string_view key) {
  const rules::Rule& rule = route.rule();
  if (!rule.near || !may_serve(caller, CommandRole::get, key)) return {};
  if (!peek(rule, route.at(caller.level_for(rule)), key, value_)) return {};
  if (value_ && value_->size() > services_.options.max_output) return {};
  services_.near.count_hits(1);
  if (rule.is_cache_aside()) caller.notes.hit(key);
  reply_.clear();
  append_value(reply_, value_, caller.login.resp3);
  return reply_;
}

bool NearReads::may_serve(const Caller& caller, CommandRole role, std::string_view key) {
  // A long pipeline of large values would otherwise reach max_output before any reply had left.
  if (caller.unsent() > std::min(services_.options.max_output / 4, std::size_t{1} << 20U)) return false;
  if (const std::uint64_t version = rights_.version(); std::exchange(rights_version_, version) != version)
    recent_.clear();
  auto found = recent_.find(caller.login.user);
  if (found == recent_.end()) found = recent_.emplace(caller.login.user, rights_.recent(caller.login.user)).first;
  const auto& [reads, until] = found->second;
  return reads.roles.contains(role == CommandRole::lease ? CommandRole::get : role) && reads.has(key) && now() < until;
}

bool NearReads::peek(const rules::Rule& rule, const model::Level& level, std::string_view key,
                     model::Value& value) const {
  return services_.near.peek({key, cache::is_hash(rule)}, services_.cache.in_effect(level), value) ==
         model::Verdict::fresh;
}

}  // namespace freshet::gateway
