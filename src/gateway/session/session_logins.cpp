#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "gateway/cluster/cluster_commands.h"
#include "gateway/commands/replies.h"
#include "gateway/session/session.h"

namespace freshet::gateway {

namespace {

bool is_client_name(std::string_view name) {
  return std::ranges::all_of(name, [](char letter) { return letter > ' ' && letter <= '~'; });
}

/// Whether Redis would find nothing wrong with the form of a request that changes the login.
bool is_well_formed(CommandRole role, const redis::Request& request) {
  if (role == CommandRole::select) return request.size() == 2 && parse_integer<int>(request[1]);
  if (role == CommandRole::client) return is_about_login(request) && request.size() >= 3;
  if (redis::has_word(request, 0, "AUTH")) return request.size() == 2 || request.size() == 3;
  if (request.size() > 1 && request[1] != "2" && request[1] != "3") return false;
  std::size_t at = 2;
  if (redis::has_word(request, at, "AUTH")) at += 3;
  if (redis::has_word(request, at, "SETNAME")) at += 2;
  return request.size() == 1 || at == request.size();
}

/// As the oldest Redis that the gateway stands in front of has it.
std::string hello_reply(bool resp3) {
  std::string reply = resp3 ? "%7\r\n" : "*14\r\n";
  for (const std::string_view word : {"server", "redis", "version", "7.0.0", "proto"}) redis::append_bulk(reply, word);
  reply += integer_reply(resp3 ? 3 : 2);
  redis::append_bulk(reply, "id");
  reply += integer_reply(0);
  for (const std::string_view word : {"mode", "standalone", "role", "master", "modules"})
    redis::append_bulk(reply, word);
  return reply + "*0\r\n";
}

}  // namespace

Login Session::usable_login() const {
  return is_admitted() ? auth_session_->lend(login) : login;
}

bool Session::is_let_in(const Command& command, const redis::Request& request) {
  const CommandRole role = command.role;
  if (is_admitted() || role == CommandRole::login || role == CommandRole::quit || role == CommandRole::reset ||
      role == CommandRole::web)
    return true;
  if (context_.upstreams.outages().is_all_down() && can_do_without_redis(request)) return true;
  if (queue_.running() == 0) authenticate();
  return false;
}

void Session::authenticate() {
  using enum Authenticator::IfFrozen;
  authenticating_ = true;
  const redis::Request* next = queue_.next();
  context_.authenticator.authenticate(login, {}, next != nullptr && can_do_without_redis(*next) ? gives_up : waits,
                                      std::bind_front(&Session::authenticated, shared_from_this()));
}

void Session::authenticated(bool admitted, std::string_view reply) {
  authenticating_ = false;
  if (closed_) return;
  const redis::Request* next = queue_.next();
  // Redis has put it out, and would have closed its connection.
  const bool expelled = auth_session_ && !reply.starts_with("-ERR");
  if (admitted) {
    auth_session_ = context_.upstreams.auth_session_for(login);
  } else if (expelled || next == nullptr) {
    hang_up_after(std::string(reply));
    return close();
  } else if (!is_outage(reply) || !can_do_without_redis(*next)) {
    redis::Request refused;
    queue_.answer(queue_.start(refused, false), reply);
  }
  go_on();
}

bool Session::can_do_without_redis(const redis::Request& request) const {
  const Command& command = context_.commands.find(request);
  if (command.role == CommandRole::select || command.role == CommandRole::client)
    return can_log_in_without_redis(request);
  if (transaction_ || owed_multi_ != OwedMulti::none) return false;
  const bool is_own = command.role == CommandRole::freshness || command.role == CommandRole::position;
  const bool may_read = reads_keys(command.role) || command.role == CommandRole::leveled_read;
  return (is_own || (may_read && context_.reads.can_do_without_redis(login, plan_of(command, request)))) &&
         context_.rights.admits(login);
}

bool Session::can_log_in_without_redis(const redis::Request& request) const {
  if (own_link_ || transaction_ || !is_well_formed(context_.commands.find(request).role, request)) return false;
  const Login next = login.after(request);
  const bool is_at_home = next.database == login.database || next.database == context_.services.redis.database;
  return is_at_home && is_client_name(next.name) && context_.rights.admits(next);
}

void Session::adopt_login(const redis::Request& request, bool proves_it) {
  const Login before = std::exchange(login, login.after(request));
  if (relay_ && (before.user != login.user || before.database != login.database || before.resp3 != login.resp3))
    relay_->login_changed();
  if (proves_it) auth_session_ = context_.upstreams.auth_session_for(login);
}

void Session::change_login(const Call& call) {
  using enum Authenticator::IfFrozen;
  // Otherwise the authenticator may be shown a password of the AuthSession's, which proves nothing of this client's.
  const bool proves_it = !is_admitted() || Login().after(call.request).password.has_value();
  const auto adopt = [this, call, proves_it] { adopt_login(call.request, proves_it); };
  // A link of its own is logged in already, as someone whom the authenticator has let in.
  if (own_link_ && !context_.authenticator.guards(login.after(call.request))) return pass_alone(call, adopt);

  const auto answer = [this, call, adopt](bool admitted, std::string_view reply) {
    if (admitted && own_link_) return pass_alone(call, adopt);
    if (admitted) adopt();
    if (admitted || !is_link_loss(reply) || !is_outage(reply) || !can_log_in_without_redis(call.request))
      return call.answer(as_one_server(call.request, reply));
    // Redis judges this login once it is back.
    adopt_login(call.request, false);
    auth_session_.reset();
    call.answer(redis::has_word(call.request, 0, "HELLO") ? hello_reply(login.resp3) : std::string(kOk));
  };
  const bool gives_way = can_log_in_without_redis(call.request);
  context_.authenticator.authenticate(usable_login(), call.request, gives_way ? gives_up : waits, answer);
}

}  // namespace freshet::gateway
