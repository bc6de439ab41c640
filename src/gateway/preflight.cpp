#include "gateway/preflight.h"

#include <fmt/core.h>

#include "base/text.h"
#include "gateway/denied_to_gateway.lua.h"
#include "gateway/io/event_loop.h"
#include "model/guard.h"

namespace freshet::gateway {

namespace {

/// The replies to RESET and HELLO.
std::vector<redis::Reply> greet_as_stranger(const redis::Endpoint& endpoint) {
  return redis::Connection(endpoint).exchange(redis::Pipeline().add({"RESET"}).add({"HELLO"}),
                                              now() + std::chrono::seconds(5));
}

}  // namespace

bool needs_password(const config::GatewayOptions& options) {
  return !options.allow_unauthenticated && !is_loopback(options.listen.host);
}

std::string exposure(const config::GatewayOptions& options, const redis::Endpoint& endpoint) {
  if (!needs_password(options) || greet_as_stranger(endpoint).back().type == redis::Reply::Type::error) return {};
  return fmt::format(
      "the gateway would listen on {}, which other machines can reach, and Redis lets anyone in without a password. "
      "Give Redis one, listen on 127.0.0.1, or set allow_unauthenticated = true under [gateway].",
      options.listen.host);
}

std::vector<std::string> preflight(const config::GatewayOptions& options, redis::Connection& connection,
                                   const std::vector<std::string>& keys) {
  check_tls(options.listen);
  std::vector<std::string> obstacles;
  redis::Pipeline questions;
  questions.begin_script(embedded::denied_to_gateway_lua, 0, 1 + keys.size());
  questions.argument(model::guard_key("key"));
  for (const std::string& key : keys) questions.argument(key);
  std::vector<std::string> denied;
  const std::vector<redis::Reply> answers = connection.run(questions);
  for (const redis::Reply& command : answers.front().elements) denied.push_back(one_line(command.text));
  if (!denied.empty()) {
    obstacles.push_back(
        fmt::format("the gateway's Redis user may not run {}. With ACL SETUSER, allow those commands on ~freshet:* and "
                    "on the rules' keys.",
                    join(denied, ", ")));
  }
  const std::vector<redis::Reply> stranger = greet_as_stranger(connection.endpoint());
  if (stranger.front().type == redis::Reply::Type::error) {
    obstacles.push_back(fmt::format(
        "the gateway checks logins with RESET, to which Redis says: {}. Allow that command, or remove [gateway].",
        one_line(stranger.front().text)));
  }
  if (std::string problem = exposure(options, connection.endpoint()); !problem.empty())
    obstacles.push_back(std::move(problem));
  return obstacles;
}

}  // namespace freshet::gateway
