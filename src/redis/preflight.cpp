#include "redis/preflight.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/guard.h"
#include "redis/scripts/denied_commands.lua.h"
#include "redis/store/store.h"

namespace freshet::redis {
namespace {

constexpr Duration kProbeTimeout = std::chrono::seconds(5);

/// The cause, and what to do, of a script's failing with `error`. Servers word their errors as they like, so it tries
/// scripts that each need one thing.
std::string why_scripts_fail(Connection& connection, const std::string& error) {
  Pipeline probes;
  probes.add({"EVAL", "return 1", "1", model::guard_key("key")});
  probes.add({"EVAL", "return 1", "0"});
  probes.add({"EVAL", "#!lua flags=no-writes\nreturn 1", "0"});
  probes.add({"EVAL", "return redis.acl_check_cmd and 1 or 0", "0"});
  const std::vector<Reply> replies = connection.exchange(probes, now() + kProbeTimeout);
  const auto ran = [&](std::size_t probe) { return replies[probe].integer == 1; };
  const auto lacks = [&](std::string_view what) {
    return fmt::format("{} ({}). Use Redis 7 or later, or Valkey.", what, one_line(error));
  };
  if (!ran(1) && (ran(0) || replies[0].text.starts_with("MOVED"))) {
    return fmt::format(
        "it refuses a script that names no key, as ElastiCache Serverless does ({}). Freshet needs those to check its "
        "rights and to notice a failover. Use a Redis or Valkey with nodes of its own.",
        one_line(error));
  }
  if (ran(1) && !ran(2)) return lacks("it does not know Redis 7's `#!lua` line, as Dragonfly does not");
  if (ran(1) && !ran(3)) return lacks("its scripts lack Redis 7's redis.acl_check_cmd");
  const bool withheld = error.starts_with("NOPERM") || error.starts_with("ERR unknown command");
  return one_line(error) + (withheld ? ". Allow this user EVAL." : "");
}

}  // namespace

std::vector<std::string> preflight(Connection& connection, bool cluster, std::string_view name,
                                   const std::vector<std::string>& keys) {
  Pipeline questions;
  questions.add({"INFO"});
  questions.begin(5 + keys.size());
  for (const std::string_view argument :
       {std::string_view("EVAL"), embedded::denied_commands_lua, std::string_view("0")}) {
    questions.argument(argument);
  }
  questions.argument(cluster ? watermark_key(name, 0) : watermark_key(name));
  questions.argument(model::guard_key("key"));
  for (const std::string& key : keys) questions.argument(key);
  if (cluster) questions.add({"ASKING"});
  const std::vector<Reply> replies = connection.exchange(questions, now() + kProbeTimeout);

  const std::string where = "Redis at " + connection.endpoint().address();
  const std::string& info = replies[0].text;
  const std::string version = info_field(info, "redis_version");
  if (parse_integer<int>(version.substr(0, version.find('.'))).value_or(7) < 7) {
    return {fmt::format("{} is version {}. Freshet needs 7.0 or later.", where, version)};
  }
  if (info_field(info, "cluster_enabled") == "1" && !cluster) {
    return {fmt::format("{} is a node of a cluster. Begin its URL with redis+cluster://.", where)};
  }
  if (info_field(info, "role") == "slave") return {fmt::format("{} is a replica. Give the primary's URL.", where)};
  if (replies[1].type == Reply::Type::error) {
    return {fmt::format("{} does not run Freshet's scripts: {}", where, why_scripts_fail(connection, replies[1].text))};
  }
  std::vector<std::string> denied;
  for (const Reply& command : replies[1].elements) denied.push_back(one_line(command.text));
  if (cluster && replies[2].type == Reply::Type::error) denied.emplace_back("ASKING");
  if (denied.empty()) return {};
  return {fmt::format(
      "{} would refuse this user {}. With ACL SETUSER, allow those commands on ~freshet:* and on the rules' keys.",
      where, join(denied, ", "))};
}

}  // namespace freshet::redis
