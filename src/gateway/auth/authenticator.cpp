#include "gateway/auth/authenticator.h"

#include <algorithm>
#include <utility>

#include "gateway/commands/replies.h"

namespace freshet::gateway {
namespace {

/// Redis hangs up on a stranger who sends more, and the link would have to be opened again.
bool fits_a_stranger(const redis::Request& request) {
  return request.size() <= 10 &&
         std::ranges::all_of(request, [](const std::string& word) { return word.size() <= 16'384; });
}

constexpr std::string_view kNoAnswer = "-ERR the gateway lost Redis: it is not answering\r\n";

std::string_view error_in(std::string_view reply) {
  return is_error(reply) ? reply : std::string_view();
}

}  // namespace

Authenticator::~Authenticator() {
  for (const auto& [host, queue] : queues_) {
    for (const std::shared_ptr<Desk>& desk : queue.desks) desk->link->forget_callbacks();
  }
}

void Authenticator::authenticate(const Login& login, const redis::Request& request, IfFrozen if_frozen, Answer answer) {
  if (!fits_a_stranger(request)) return answer(false, error_reply("ERR the command is too long for a login"));
  Outages& outages = upstreams_.outages();
  if (if_frozen == IfFrozen::gives_up && outages.is_all_down())
    return loop_.post([answer = std::move(answer)] { answer(false, kNoAnswer); });

  const auto attempt =
      std::make_shared<Attempt>(Attempt{login, request, if_frozen, std::move(answer), outages.live_host()});
  attempt->watch = outages.watch(attempt->host, [this, weak = std::weak_ptr(attempt)] {
    const std::shared_ptr<Attempt> stuck = weak.lock();
    if (stuck && (stuck->if_frozen == IfFrozen::gives_up || !upstreams_.outages().is_all_down())) begin_again(*stuck);
  });
  queues_[attempt->host].waiting.push_back(attempt);
  if (commands_.is_loaded()) return serve(attempt->host);
  commands_.load(attempt->host, [this, host = attempt->host](std::string_view error) {
    error.empty() ? serve(host) : fail_all(host, error);
  });
}

void Authenticator::begin_again(Attempt& attempt) {
  if (attempt.answer)
    authenticate(attempt.login, attempt.request, attempt.if_frozen, std::exchange(attempt.answer, nullptr));
}

void Authenticator::fail_all(const redis::Host& host, std::string_view error) {
  if (is_outage(error)) upstreams_.outages().note_down(host);
  const bool has_other = is_outage(error) && !upstreams_.outages().is_all_down();
  for (const std::shared_ptr<Attempt>& attempt : std::exchange(queues_[host].waiting, {})) {
    if (has_other) begin_again(*attempt);
    if (attempt->answer) std::exchange(attempt->answer, nullptr)(false, error);
  }
}

void Authenticator::serve(const redis::Host& host) {
  constexpr std::size_t kMostDesks = 8;
  auto& [desks, waiting] = queues_[host];
  std::erase_if(desks, std::mem_fn(&Desk::is_gone));
  for (; !waiting.empty(); waiting.pop_front()) {
    if (!waiting.front()->answer) continue;
    const auto free = std::ranges::find(desks, false, &Desk::is_busy);
    if (free == desks.end() && desks.size() == kMostDesks) return;
    try_at(free != desks.end() ? *free : desks.emplace_back(std::make_shared<Desk>(Desk{upstreams_.open({}, host)})),
           waiting.front());
  }
}

void Authenticator::try_at(const std::shared_ptr<Desk>& desk, const std::shared_ptr<Attempt>& attempt) {
  const Login& login = attempt->login;
  const Login next = attempt->request.empty() ? login : login.after(attempt->request);
  const bool logs_in = next.password != login.password || next.user != login.user;
  UpstreamConnection& link = *desk->link;
  desk->is_busy = true;

  // The last client's RESET may not have been answered yet, and this one must not be judged if that failed.
  const auto refusal = std::make_shared<std::string>();
  link.send(redis::Request{"RESET"}, [refusal](std::string_view reply) { *refusal = error_in(reply); });
  // HELLO needs no permission, and is refused just when a password is needed.
  if (!next.password || guards(next)) {
    link.send(redis::Pipeline().add({"HELLO"}).bytes(), [this, refusal,
                                                         anonymous = !next.password](std::string_view reply) {
      if (!refusal->empty()) return;
      if (is_error(reply) && anonymous) *refusal = error_reply("NOAUTH Authentication required.");
      if (!is_error(reply) && needs_password_)
        *refusal = error_reply("DENIED the gateway is on a public address, and Redis's default user has no password");
    });
  }
  const Login earlier{.user = login.user, .password = logs_in ? std::nullopt : login.password, .resp3 = login.resp3};
  if (const redis::Pipeline greeting = earlier.greeting(); greeting.commands() > 0) {
    link.ask(greeting, [refusal, logs_in](std::span<redis::Reply> replies) {
      if (refusal->empty() && !logs_in) *refusal = first_error(replies);
    });
  }
  const bool is_new = link.bytes_received() == 0;
  link.send(attempt->request.empty() ? redis::Request{"HELLO"} : attempt->request,
            [this, desk, attempt, refusal, is_new](std::string_view reply) {
              desk->is_busy = false;
              // Otherwise the link would go on showing the client's user and name.
              desk->link->send(redis::Request{"RESET"}, [](std::string_view) {});
              if (!is_link_loss(reply)) {
                conclude(*attempt, *refusal, reply);
              } else if (!is_new) {
                begin_again(*attempt);
              } else {
                queues_[attempt->host].waiting.push_front(attempt);
                fail_all(attempt->host, refusal->empty() ? reply : *refusal);
              }
              serve(attempt->host);
            });
}

void Authenticator::conclude(Attempt& attempt, std::string_view refusal, std::string_view reply) {
  if (!attempt.answer) return;
  if (attempt.login.try_spare(refusal)) return begin_again(attempt);
  const bool admitted = refusal.empty() && !is_error(reply);
  const bool has_own_words = refusal.empty() || (!attempt.request.empty() && reply.starts_with("-NOAUTH"));
  const std::string_view verdict = has_own_words ? reply : refusal;
  if (admitted || verdict.starts_with("-WRONGPASS") || verdict.starts_with("-NOAUTH"))
    rights_.note_verdict(attempt.request.empty() ? attempt.login : attempt.login.after(attempt.request), admitted);
  std::exchange(attempt.answer, nullptr)(admitted, verdict);
}

void Authenticator::watch() {
  for (const auto& [host, queue] : queues_) {
    for (const std::shared_ptr<Desk>& desk : queue.desks) desk->link->watch(std::chrono::seconds(10));
  }
  std::erase_if(queues_, [](const auto& entry) {
    return entry.second.waiting.empty() && std::ranges::all_of(entry.second.desks, &Desk::is_gone);
  });
}

}  // namespace freshet::gateway
