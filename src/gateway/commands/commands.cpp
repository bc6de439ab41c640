#include "gateway/commands/commands.h"

#include "base/text.h"
#include "gateway/commands/stateless_commands.h"
#include "redis/store/commands.h"

namespace freshet::gateway {
namespace {

constexpr std::size_t kLongestName = 256;

std::vector<std::pair<CommandRole, std::string_view>> names_by_role() {
  using enum CommandRole;
  return {{login, "AUTH HELLO"},
          {select, "SELECT"},
          {client, "CLIENT"},
          {quit, "QUIT"},
          {reset, "RESET"},
          {multi, "MULTI"},
          {exec, "EXEC"},
          {discard, "DISCARD"},
          {subscribe, "SUBSCRIBE PSUBSCRIBE SSUBSCRIBE UNSUBSCRIBE PUNSUBSCRIBE SUNSUBSCRIBE"},
          {monitor, "MONITOR"},
          {wait, "WAIT WAITAOF"},
          {web, "POST HOST:"},
          {unsupported, "SYNC PSYNC REPLCONF"},
          {script, "EVAL EVALSHA FCALL"},
          {expiry, "EXPIRE PEXPIRE EXPIREAT PEXPIREAT PERSIST GETEX"},
          {flush, "FLUSHALL FLUSHDB SWAPDB"},
          {get, "GET"},
          {mget, "MGET"},
          {hgetall, "HGETALL"},
          {hget, "HGET"},
          {hmget, "HMGET"},
          {set, "SET"},
          {setex, "SETEX"},
          {psetex, "PSETEX"},
          {setnx, "SETNX"},
          {getset, "GETSET"},
          {mset, "MSET"},
          {hset, "HSET"},
          {hmset, "HMSET"},
          {del, "DEL UNLINK"}};
}

Command described_by(std::string_view name, const redis::Reply& entry) {
  const bool blocks = has_flag(entry, "blocking");
  // A module's command can block without saying so.
  const bool shares = is_stateless(name) && !blocks && !has_flag(entry, "module");
  return {.role = shares ? CommandRole::plain : CommandRole::stateful,
          .writes = has_flag(entry, "write"),
          .blocks = blocks,
          .may_pause = has_flag(entry, "write") || name.ends_with("PUBLISH") || name == "PFCOUNT" ||
                       (name.starts_with("FUNCTION") && !has_flag(entry, "allow_busy")),
          .runs_script = name.starts_with("EVAL") || name.starts_with("FCALL"),
          .allows_busy = has_flag(entry, "allow_busy") && name != "WATCH",
          .arity = static_cast<int>(redis::element(entry, 1).integer),
          .keys = key_specs_of(name, entry),
          .is_known = true,
          .is_of_module = has_flag(entry, "module"),
          .reaches_further = name == "SORT" || has_flag(entry, "module")};
}

}  // namespace

bool Command::takes(const redis::Request& request) const {
  const bool in_pairs = role == CommandRole::mset || role == CommandRole::hset || role == CommandRole::hmset;
  if (in_pairs && (std::ssize(request) + arity) % 2 != 0) return false;
  return arity < 0 ? std::ssize(request) >= -arity : std::ssize(request) == arity;
}

std::vector<std::size_t> Command::keys_in(const redis::Request& request) const {
  return find_keys(keys, request, false);
}

std::vector<std::size_t> Command::keys_written(const redis::Request& request) const {
  if (!writes && role != CommandRole::script) return {};
  return find_keys(keys, request, true);
}

Commands::Commands() : Commands(redis::Reply()) {
  for (const auto& [name, arity] : {std::pair("GET", 2), {"MGET", -2}, {"HGETALL", 2}, {"HGET", 3}, {"HMGET", -3}}) {
    Command& command = by_name_.at(name);
    command.writes = false;
    command.arity = arity;
    command.keys = {{.written = false, .last = command.role == CommandRole::mget ? -1 : 0}};
  }
}

Commands::Commands(const redis::Reply& described) {
  constexpr std::size_t kSubcommands = 9;
  const auto add = [this](const redis::Reply& entry) -> Command& {
    const std::string name = upper_case(redis::element(entry, 0).text);
    return by_name_[name] = described_by(name, entry);
  };
  for (const redis::Reply& entry : described.elements) {
    Command& command = add(entry);
    if (entry.elements.size() <= kSubcommands) continue;
    command.is_container = !entry.elements[kSubcommands].elements.empty();
    for (const redis::Reply& subcommand : entry.elements[kSubcommands].elements) add(subcommand);
  }
  for (const auto& [role, names] : names_by_role()) {
    for (const std::string_view name : split(names, ' ')) {
      Command& command = by_name_[std::string(name)];
      command.role = role;
      // The role holds for every subcommand, known or not.
      command.is_container = false;
      if (role == CommandRole::script) command.keys = {{.begin = 2, .counted = true, .first = 1}};
    }
  }
  const KeySpec one_key{.last = 0};
  by_name_["FRESHET.LEASE"] = {.role = CommandRole::lease, .arity = 2, .keys = {one_key}, .is_known = true};
  by_name_["FRESHET.FILL"] = {.role = CommandRole::fill, .arity = -4, .keys = {one_key}, .is_known = true};
  by_name_["FRESHET.FRESHNESS"] = {.role = CommandRole::freshness};
  by_name_["FRESHET.GET"] = {.role = CommandRole::leveled_read, .arity = -2};
  by_name_["FRESHET.MGET"] = {.role = CommandRole::leveled_read, .arity = -3};
  by_name_["FRESHET.POSITION"] = {.role = CommandRole::position, .arity = 1};
  by_name_["FRESHET.FLUSH"] = {.role = CommandRole::flush_backlog};
  by_name_["FRESHET.AWAIT"] = {.role = CommandRole::await, .arity = -4};
  by_name_["FRESHET.MEMO"] = {.role = CommandRole::memo, .arity = -2};
  by_name_["FRESHET.READS"] = {.role = CommandRole::memo_reads, .arity = -3};
  by_name_["FRESHET.SNAPSHOT"] = {.role = CommandRole::memo_snapshot, .arity = 2};
  by_name_["FRESHET.STORE"] = {.role = CommandRole::memo_store, .arity = -3};
  by_name_["FRESHET.ABANDON"] = {.role = CommandRole::memo_abandon, .arity = 2};
}

const Command& Commands::find(const redis::Request& request) const {
  const Command& command = find(request.front());
  if (!command.is_container || request.size() < 2) return command;
  return find(request.front() + '|' + request[1].substr(0, kLongestName));
}

const Command& Commands::find(std::string_view name) const {
  const auto found = by_name_.find(upper_case(name.substr(0, kLongestName)));
  return found == by_name_.end() ? unknown_ : found->second;
}

}  // namespace freshet::gateway
