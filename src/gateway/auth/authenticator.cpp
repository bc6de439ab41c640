#include "gateway/auth/authenticator.h"

#include <algorithm>

#include "gateway/commands/replies.h"

namespace freshet::gateway {
namespace {

/// Redis hangs up on a stranger who sends more, and the link is everyone's.
bool fits_a_stranger(const redis::Request& request) {
  return request.size() <= 10 &&
         std::ranges::all_of(request, [](const std::string& word) { return word.size() <= 16'384; });
}

}  // namespace

void Authenticator::authenticate(const Login& login, const redis::Request& request, Answer answer) {
  if (!fits_a_stranger(request)) return answer(false, error_reply("ERR the command is too long for a login"));
  const Login next = request.empty() ? login : login.after(request);
  const bool logs_in = next.password != login.password || next.user != login.user;
  const bool probes = !next.password || guards(next);
  // HELLO needs no permission, and is refused just when a password is needed.
  redis::Pipeline reset;
  reset.add({"RESET"});
  if (probes) reset.add({"HELLO"});

  UpstreamConnection& link = upstreams_.login_connection();
  const auto refusal = std::make_shared<std::string>();
  link.ask(reset, [this, refusal, probes, anonymous = !next.password](std::span<redis::Reply> replies) {
    *refusal = first_error(replies.first(1));
    if (!refusal->empty() || !probes) return;
    const bool locked = replies.back().type == redis::Reply::Type::error;
    if (locked && anonymous) *refusal = error_reply("NOAUTH Authentication required.");
    if (!locked && needs_password_)
      *refusal = error_reply("DENIED the gateway is on a public address, and Redis's default user has no password");
  });
  const Login earlier{.user = login.user, .password = logs_in ? std::nullopt : login.password, .resp3 = login.resp3};
  if (const redis::Pipeline greeting = earlier.greeting(); greeting.commands() > 0) {
    link.ask(greeting, [refusal, logs_in](std::span<redis::Reply> replies) {
      if (refusal->empty() && !logs_in) *refusal = first_error(replies);
    });
  }
  redis::Pipeline last;
  request.empty() ? last.add({"RESET"}) : last.add_all(request);
  link.send(last.bytes(), [this, refusal, again = login, request,
                           answer = std::move(answer)](std::string_view reply) mutable {
    if (again.try_spare(*refusal)) return authenticate(again, request, std::move(answer));
    answer(refusal->empty() && !is_error(reply), refusal->empty() || reply.starts_with("-NOAUTH") ? reply : *refusal);
  });
}

}  // namespace freshet::gateway
