#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gateway/key_specs.h"
#include "gateway/request_parser.h"
#include "redis/connection.h"

namespace freshet::gateway {

/// What the gateway has to know of a command.
enum class Role {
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
};

inline bool is_of_connection(Role role) {
  return role >= Role::login && role <= Role::unsupported;
}
inline bool reads_keys(Role role) {
  return role >= Role::get && role <= Role::lease;
}
inline bool writes_keys(Role role) {
  return role >= Role::set && role <= Role::fill;
}
inline bool is_freshets(Role role) {
  return role == Role::lease || role >= Role::fill;
}

struct Command {
  Role role = Role::stateful;
  bool writes = true;
  bool blocks = false;
  int arity = -1;  ///< With the name. If it is negative, at least that many.
  std::vector<KeySpec> keys{KeySpec()};
  bool is_known = false;  ///< Redis has described it, or it is Freshet's.
  bool is_of_module = false;
  bool reaches_further = false;  ///< It can touch keys that it does not name, and checks the right to them as it runs.
  bool is_container = false;     ///< It has subcommands, as XGROUP does.

  bool takes(const Request& request) const;

  /// The indexes of the arguments that are keys, or may be.
  std::vector<std::size_t> keys_in(const Request& request) const;

  /// Those of them that it may change, if only in their expiry. A script may change all that it declares.
  std::vector<std::size_t> keys_written(const Request& request) const;
};

/// Redis's commands, as Redis describes them, and Freshet's.
class Commands {
 public:
  /// Throws Error.
  explicit Commands(redis::Connection& connection);

  /// From the reply to COMMAND, in RESP2. Throws Error.
  explicit Commands(const redis::Reply& described);

  /// The request's subcommand, if it has one. What Redis did not describe is stateful, and may write every argument.
  const Command& find(const Request& request) const;
  const Command& find(std::string_view name) const;

 private:
  std::unordered_map<std::string, Command> by_name_;  ///< In upper case. A subcommand's is like "XGROUP|CREATE".
  Command unknown_;
};

}  // namespace freshet::gateway
