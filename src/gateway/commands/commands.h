#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gateway/commands/key_specs.h"
#include "redis/resp/request_parser.h"

namespace freshet::gateway {

/// What the gateway has to know of a command. The functions below go by the order.
enum class CommandRole {
  plain,     ///< It can share a link.
  stateful,  ///< It blocks, or changes its connection, or may for all that is known.
  wait,
  // Of the connection:
  login,
  select,
  client,
  quit,
  reset,
  multi,
  exec,
  discard,
  subscribe,
  monitor,
  web,  ///< A browser has been made to send this.
  unsupported,
  // Of keys, without a meaning of their own on a rule's key:
  script,
  expiry,
  flush,
  // With one:
  get,
  mget,
  hgetall,
  hget,
  hmget,
  lease,
  set,
  setex,
  psetex,
  setnx,
  getset,
  mset,
  hset,
  hmset,
  del,
  fill,
  // Freshet's others:
  leveled_read,
  freshness,
  position,
  flush_backlog,
  await,
  // Of cached functions:
  memo,
  memo_reads,
  memo_snapshot,
  memo_store,
  memo_abandon,
};

inline bool is_of_connection(CommandRole role) {
  return role >= CommandRole::login && role <= CommandRole::unsupported;
}
inline bool reads_keys(CommandRole role) {
  return role >= CommandRole::get && role <= CommandRole::lease;
}
inline bool writes_keys(CommandRole role) {
  return role >= CommandRole::set && role <= CommandRole::fill;
}
inline bool is_freshets(CommandRole role) {
  return role == CommandRole::lease || role >= CommandRole::fill;
}

struct Command {
  CommandRole role = CommandRole::stateful;
  bool writes = true;
  bool blocks = false;
  bool may_pause = true;     ///< Redis holds it back while writes are paused, as in a failover.
  bool runs_script = false;  ///< Redis would answer others meanwhile, but not on the same connection.
  bool allows_busy = false;  ///< Redis runs it during a script that takes too long, and it needs no database.
  int arity = -1;            ///< With the name. If it is negative, at least that many.
  std::vector<KeySpec> keys{KeySpec()};
  bool is_known = false;  ///< Redis has described it, or it is Freshet's.
  bool is_of_module = false;
  bool reaches_further = false;  ///< It can touch keys that it does not name, and checks the right to them as it runs.
  bool is_container = false;     ///< It has subcommands, as XGROUP does.

  bool needs_own_link() const { return role == CommandRole::stateful || role == CommandRole::wait || runs_script; }
  bool takes(const redis::Request& request) const;

  /// The indexes of the arguments that are keys, or may be.
  std::vector<std::size_t> keys_in(const redis::Request& request) const;

  /// Those of them that it may change, if only in their expiry. A script may change all that it declares.
  std::vector<std::size_t> keys_written(const redis::Request& request) const;
};

/// Redis's commands, as Redis describes them, and Freshet's.
class Commands {
 public:
  /// For until Redis has answered. It knows only the roles, and the reads that can be served without Redis.
  Commands();

  /// From the reply to COMMAND, in RESP2. Throws Error.
  explicit Commands(const redis::Reply& described);

  /// The request's subcommand, if it has one. What Redis did not describe is stateful, and may write every argument.
  const Command& find(const redis::Request& request) const;
  const Command& find(std::string_view name) const;

 private:
  std::unordered_map<std::string, Command> by_name_;  ///< In upper case. A subcommand's is like "XGROUP|CREATE".
  Command unknown_;
};

}  // namespace freshet::gateway
