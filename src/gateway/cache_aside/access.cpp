#include "gateway/cache_aside/access.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <unordered_map>

#include "gateway/commands/replies.h"

namespace freshet::gateway {
namespace {

using Effect = Access::Effect;

// The names of commands and options, each with a space on both sides.
constexpr std::string_view kAboutKeys =
    " EXISTS TYPE TTL PTTL EXPIRETIME PEXPIRETIME TOUCH OBJECT MEMORY STRLEN LLEN HLEN SCARD ZCARD XLEN XINFO XPENDING"
    " HTTL HPTTL HEXPIRETIME HPEXPIRETIME PFCOUNT WATCH EVAL_RO EVALSHA_RO FCALL_RO SPUBLISH ";
constexpr std::string_view kExpiring =
    " EXPIRE PEXPIRE EXPIREAT PEXPIREAT PERSIST GETEX HEXPIRE HPEXPIRE HEXPIREAT HPEXPIREAT HPERSIST HGETEX ";
constexpr std::string_view kErasing = " DEL UNLINK GETDEL ";
constexpr std::string_view kShrinking =
    " LPOP RPOP LREM LTRIM LMPOP SPOP SREM HDEL HGETDEL ZREM ZPOPMIN ZPOPMAX ZMPOP ZREMRANGEBYLEX ZREMRANGEBYRANK"
    " ZREMRANGEBYSCORE XDEL XDELEX XTRIM XACK XACKDEL XCLAIM XAUTOCLAIM XGROUP XSETID MOVE MIGRATE DELEX DELIFEQ"
    " JSON.DEL JSON.FORGET ";
constexpr std::string_view kMoving = " RENAME RENAMENX SMOVE LMOVE RPOPLPUSH ";  // Their first key shrinks.
constexpr std::string_view kCounting =
    " INCR INCRBY INCRBYFLOAT INCREX DECR DECRBY HINCRBY HINCRBYFLOAT ZINCRBY JSON.NUMINCRBY ";
constexpr std::string_view kReplacing =
    " SET SETEX PSETEX GETSET MSET MSETEX RENAME COPY RESTORE SORT BITOP SUNIONSTORE SINTERSTORE SDIFFSTORE ZUNIONSTORE"
    " ZINTERSTORE ZDIFFSTORE ZRANGESTORE GEOSEARCHSTORE ";

bool is_among(std::string_view names, std::string_view word) {
  constexpr std::size_t kLongestWord = 32;
  if (word.size() > kLongestWord || word.find(' ') != std::string_view::npos) return false;
  return !word.empty() && names.find(' ' + upper_case(word) + ' ') != std::string_view::npos;
}

/// Whether one of `options` is among the arguments from `first` on, up to the first number if `leading`.
bool has_option(const redis::Request& request, std::size_t first, std::string_view options, bool leading = false) {
  for (std::size_t at = first; at < request.size(); ++at) {
    if (is_among(options, request[at])) return true;
    if (leading && !is_among(" NX XX GT LT CH INCR ", request[at])) return false;
    if (is_among(" IFEQ IFNE FIELDS ", request[at])) return false;
  }
  return false;
}

/// Where the options of SET and its like begin; past the end for other commands.
std::size_t first_set_option(const redis::Request& request) {
  if (is_among(" SET ", request[0])) return 3;
  if (is_among(" JSON.SET ", request[0])) return 4;
  if (is_among(" MSETEX ", request[0])) return 2 + 2 * std::size_t{parse_integer<unsigned>(request[1]).value_or(0)};
  return request.size();
}

bool only_creates(const redis::Request& request) {
  if (is_among(" COPY RESTORE ", request[0])) return !has_option(request, 3, " REPLACE ");
  return is_among(" SETNX MSETNX RENAMENX ", request[0]) ||
         (is_among(" SET MSETEX ", request[0]) && has_option(request, first_set_option(request), " NX "));
}

bool has_condition(const redis::Request& request) {
  if (is_among(" ZADD GEOADD ", request[0])) return has_option(request, 2, " NX XX GT LT ", true);
  if (is_among(" HSETEX ", request[0])) return has_option(request, 2, " FNX FXX ");
  return only_creates(request) || is_among(" HSETNX LPUSHX RPUSHX ", request[0]) ||
         has_option(request, first_set_option(request), " NX XX IFEQ IFNE IFDEQ IFDNE ");
}

Effect effect_of(const redis::Request& request, std::size_t place) {
  const std::string& name = request[0];
  if (is_among(kExpiring, name)) return Effect::expire;
  if (is_among(kErasing, name)) return Effect::erase;
  if (is_among(kShrinking, name) || (place == 1 && is_among(kMoving, name))) return Effect::shrink;
  if (only_creates(request)) return Effect::create;
  return is_among(kReplacing, name) && !has_condition(request) ? Effect::replace : Effect::change;
}

/// Of the value alone where that is known, since applications vary their TTLs.
std::string digest_of(const Command& command, const redis::Request& request, std::size_t place) {
  constexpr std::size_t kLongestInFull = 256;
  const std::hash<std::string> hash;
  const bool has_ttl_first = command.role == CommandRole::setex || command.role == CommandRole::psetex;
  if (has_ttl_first || is_among(" SET SETNX GETSET MSET MSETNX MSETEX ", request[0])) {
    const std::string& value = request[std::min(place + (has_ttl_first ? 2 : 1), request.size() - 1)];
    return value.size() <= kLongestInFull ? '=' + value : std::to_string(hash(value));
  }
  std::size_t digest = 0;
  for (const std::string& word : request) boost::hash_combine(digest, hash(word));
  return std::to_string(digest);
}

constexpr std::string_view kAbsentEnding{"\0freshet:absent", 15};

}  // namespace

void Access::follow_with(const Access& next) {
  if (next.read && (!read || next.read->kind > read->kind)) read = next.read;
  if (!next.effect) return;
  may_answer = may_answer || next.may_answer;
  is_part = is_part || next.is_part;
  if (next.effect != Effect::expire)
    digest = effect ? std::to_string(std::hash<std::string>()(digest + next.digest)) : next.digest;
  if (next.effect == Effect::erase || next.effect == Effect::replace || !effect) {
    effect = next.effect;
  } else if (effect == Effect::erase || effect == Effect::replace) {
    if (next.adds()) effect = Effect::replace;
  } else if (next.effect != Effect::expire && effect != next.effect) {
    effect = effect == Effect::expire ? *next.effect : Effect::change;
  }
}

std::string lost_reply(IfLost if_lost, std::string_view reply, bool resp3) {
  if (is_error(reply) || if_lost == IfLost::as_is || (if_lost == IfLost::nil_for_ok && reply != kOk))
    return std::string(reply);
  if (if_lost == IfLost::error)
    return error_reply("ERR it was not stored, since a row behind the key may have just changed. Try again later.");
  return if_lost == IfLost::zero ? integer_reply(0) : value_reply(std::nullopt, resp3);
}

bool reads_value(const redis::Request& request) {
  return !is_among(kAboutKeys, request[0]);
}

std::vector<Access> accesses_of(const Command& command, const redis::Request& request, const RequestPlan& plan,
                                const std::optional<model::Level>& level) {
  const std::vector<std::size_t> written = command.keys_written(request);
  const bool reads = (written.empty() && command.role != CommandRole::script) || is_among(" GETEX HGETEX ", request[0]);
  std::vector<Access> accesses;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const auto& [place, match] : plan.keys) {
    if (!match || !match.rule().is_cache_aside()) continue;
    Access access{match.route, match.key};
    if (reads) access.read = level.value_or(match.rule().freshness);
    if (std::ranges::binary_search(written, place)) access.effect = effect_of(request, place);
    access.may_answer = access.adds() && !is_among(kCounting, request[0]);
    if (access.may_answer) access.digest = digest_of(command, request, place);
    access.is_part = access.may_answer && access.effect == Effect::change && command.role != CommandRole::script &&
                     command.role != CommandRole::set;
    if (!access.read && !access.effect) continue;
    const auto [known, is_new] = places.try_emplace(match.key, accesses.size());
    is_new ? void(accesses.push_back(std::move(access))) : accesses[known->second].follow_with(access);
  }
  return accesses;
}

bool wants_old_value(const redis::Request& set) {
  return std::ranges::any_of(std::span(set).subspan(3),
                             [](const std::string& word) { return is_among(" GET ", word); });
}

IfLost if_lost(const Command& command, const redis::Request& request) {
  if (command.role == CommandRole::script) return IfLost::nil_for_ok;
  if (!has_condition(request)) return IfLost::as_is;
  if (is_among(" RESTORE ", request[0])) return IfLost::error;
  if (command.role == CommandRole::set) return wants_old_value(request) ? IfLost::error : IfLost::nil;
  const bool increments = is_among(" ZADD ", request[0]) && has_option(request, 2, " INCR ", true);
  return increments || is_among(" JSON.SET ", request[0]) ? IfLost::nil : IfLost::zero;
}

std::string absent_twin(std::string_view key) {
  return std::string(key).append(kAbsentEnding);
}

bool is_absent_twin(std::string_view key) {
  return key.ends_with(kAbsentEnding);
}

}  // namespace freshet::gateway
