#include "gateway/waits/await_command.h"

#include <fmt/core.h>

#include <utility>

#include "gateway/auth/permission.h"
#include "gateway/commands/plan.h"
#include "gateway/commands/replies.h"
#include "memo/entry.h"
#include "memo/session.h"
#include "model/guard.h"

namespace freshet::gateway {

void AwaitCommand::serve(Call call) {
  const redis::Request& request = call.request;
  const Millis patience(parse_integer<Millis::rep>(request[1]).value_or(0));
  const bool is_of_key = redis::has_word(request, 2, "LEASE") && request.size() == 4;
  const bool is_of_function = redis::has_word(request, 2, "MEMO") &&
                              (request.size() == 4 || (request.size() == 6 && redis::has_word(request, 4, "SESSION")));
  if (patience <= Millis(0) || (!is_of_key && !is_of_function)) {
    return call.answer(
        error_reply("ERR FRESHET.AWAIT takes milliseconds above 0, and then LEASE key, or MEMO name [SESSION text]"));
  }
  if (call.caller->login.database != services_.redis.database) {
    return call.answer(
        error_reply(fmt::format("ERR leases are in Redis's database {}. Select that.", services_.redis.database)));
  }
  is_of_key ? await_fill(std::move(call), patience) : await_function(std::move(call), patience);
}

void AwaitCommand::await_fill(Call call, Millis patience) {
  const redis::Request asked{"FRESHET.LEASE", call.request[3]};
  const RequestPlan plan = plan_for(commands_.find(asked), asked, *services_.routes.router());
  if (plan.kind == RequestPlan::Kind::refuse) return call.answer(plan.refusal);
  if (plan.kind != RequestPlan::Kind::serve)
    return call.answer(error_reply(fmt::format("ERR no rule matches {}, so it has no lease", quoted(asked[1]))));
  redis::Pipeline permission;
  add_permission(permission, call.caller->login.user, asked, plan);
  await(std::move(call), plan.keys.front().match.key, std::move(permission), patience);
}

void AwaitCommand::await_function(Call call, Millis patience) {
  const std::string& name = call.request[3];
  const memo::Session session = call.request.size() > 4 ? memo::Session(call.request[5]) : memo::Session();
  std::string key = memo::entry_key(services_.name, session.identity(), name);
  redis::Pipeline permission;
  add_permission_to_get(permission, call.caller->login.user, name);
  await(std::move(call), std::move(key), std::move(permission), patience);
}

void AwaitCommand::await(Call call, std::string key, redis::Pipeline permission, Millis patience) {
  // Whoever can log in as the gateway can do all that it does.
  redis::Pipeline pipeline =
      call.caller->login.user == upstreams_.own_login().user ? redis::Pipeline() : std::move(permission);
  pipeline.add({"GET", model::guard_key(key)});
  upstreams_.reading().ask(
      pipeline, [this, call = std::move(call), key = std::move(key), patience](std::span<redis::Reply> replies) {
        std::string error = permission_refusal(replies.first(replies.size() - 1), false);
        if (error.empty()) error = first_error(replies.last(1));
        if (!error.empty()) return call.answer(error);
        std::string lease = model::Seen::of({}, std::move(replies.back().text)).lease;
        lease.empty() ? call.answer(integer_reply(1)) : waits_.hold(call, key, std::move(lease), patience);
      });
}

}  // namespace freshet::gateway
