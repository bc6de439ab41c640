#include <algorithm>
#include <utility>

#include "gateway/auth/permission.h"
#include "gateway/commands/replies.h"
#include "gateway/session/session.h"
#include "model/guard.h"

namespace freshet::gateway {

void Session::begin_transaction(const Call& call) {
  if (!is_cluster()) open_own_link();
  pass(call.request, [this, call](std::string_view reply) {
    if (!is_error(reply))
      transaction_ =
          std::make_unique<Transaction>(context_.services.options.max_request, context_.services.redis.database);
    call.answer(reply);
  });
}

bool Session::may_cross_slots(const redis::Request& request, const RequestPlan& plan) const {
  return is_cluster() && std::ranges::any_of(plan.keys, [&](const KeyArgument& key) {
           return model::key_slot(request[key.place]) != watched_slot_;
         });
}

void Session::end_transaction(const Call& call, bool exec) {
  if (!transaction_) open_own_link();
  if (transaction_) watched_slot_.reset();
  if (transaction_ && exec && transaction_->is_guarded()) return guard_transaction(call);
  pass(call.request, [this, call, exec](std::string_view reply) {
    // Whatever Redis makes of an EXEC, the transaction is over.
    if (closed_ || !transaction_ || (!exec && is_error(reply))) return call.answer(reply);
    const std::unique_ptr<Transaction> ended = std::move(transaction_);
    const auto replies = redis::elements_of(reply);
    if (!replies) return call.answer(reply);
    if (ended->has_kept()) return answer_transaction(call, std::move(*ended), *replies, nullptr);
    login.database = ended->database_after(*replies, login.database);
    call.answer(reply);
  });
}

void Session::guard_transaction(const Call& call) {
  const auto guard = std::make_shared<KeyGuard>(context_.guarded.context(), call.caller, transaction_->take_accesses());
  const auto give_up = [this, call](std::string_view error) {
    pass({"DISCARD"}, [this, call, error = std::string(error)](std::string_view) {
      transaction_.reset();
      call.answer(error);
    });
  };
  guard->begin([this, call, guard, give_up](std::string_view error) {
    if (!error.empty()) return give_up(error);
    guard->erase([this, call, guard, give_up](std::string_view failure) {
      failure.empty() ? execute_guarded(call, guard) : give_up(failure);
    });
  });
}

void Session::execute_guarded(const Call& call, const std::shared_ptr<KeyGuard>& guard) {
  const auto ignore = [](std::string_view) {};
  const bool at_home = !transaction_->has_selected();
  const bool ends_itself = at_home && login.user == context_.upstreams.own_login().user && !guard->has_moving_key();
  const std::vector<redis::Request> endings = ends_itself ? guard->endings() : std::vector<redis::Request>();
  for (const redis::Request& ending : endings) pass(ending, ignore);

  pass(call.request, [this, call, guard, ends_itself, count = endings.size()](std::string_view reply) {
    const std::shared_ptr<Transaction> ended = std::move(transaction_);
    const auto replies = redis::elements_of(reply);
    const bool has_not_run = !replies && (!is_error(reply) || reply.starts_with("-EXECABORT"));
    if (has_not_run) return call.answer(reply);
    const auto finish = [this, call, guard, ended, count, reply = std::string(reply)](std::string_view error) {
      auto own = redis::elements_of(reply);
      if (!error.empty() || !own || own->size() < count || closed_) return call.answer(error.empty() ? reply : error);
      own->resize(own->size() - count);
      answer_transaction(call, std::move(*ended), *own, guard.get());
    };
    const bool has_ended =
        ends_itself && replies && replies->size() >= count && guard->take_endings(std::span(*replies).last(count));
    has_ended ? finish({}) : guard->end(finish);
  });
  // Redis takes what comes in one write without serving another client in between.
  if (ends_itself || !at_home || is_cluster()) return;
  for (const std::string& key : guard->refused_keys()) pass({"UNLINK", key}, ignore);
}

void Session::answer_transaction(const Call& call, Transaction ended, const std::vector<std::string_view>& replies,
                                 const KeyGuard* guard) {
  login.database = ended.database_after(replies, login.database);
  changes_.settle(call.number);
  queue_.answer_with(call.number, std::move(ended).merge(replies, guard, login.resp3));
  check_output();
  advance();
}

void Session::start_in_transaction(const Command& command, Call call, RequestPlan plan) {
  std::string refusal = transaction_->refusal(command, call.request, plan);
  if (command.role == CommandRole::client &&
      (redis::has_word(call.request, 1, "REPLY") || redis::has_word(call.request, 1, "TRACKING"))) {
    refusal = error_reply("ERR this CLIENT command cannot be inside MULTI through the gateway");
  }
  if (is_cluster() && fan_out_of(command, call.request) >= FanOut::every_node) {
    refusal =
        error_reply("ERR this cannot be inside MULTI, since it is for every node of the cluster behind the gateway");
  }
  if (!refusal.empty()) return abort_transaction(call, refusal);
  if (plan.kind == RequestPlan::Kind::serve) return keep(std::move(call), std::move(plan));
  if (command.role == CommandRole::select) transaction_->selects(login.after(call.request).database);
  queue_in_redis(command, call, plan);
}

void Session::queue_in_redis(const Command& command, const Call& call, const RequestPlan& plan) {
  auto guarded =
      plan.kind == RequestPlan::Kind::guard
          ? std::optional(Transaction::Guarded::of(command, call.request, plan, plan.level ? plan.level : freshness))
          : std::nullopt;
  pass(call.request,
       [self = shared_from_this(), number = call.number, guarded = std::move(guarded)](std::string_view reply) mutable {
         if (reply == kQueued) self->transaction_->queued_in_redis(std::move(guarded));
         self->answer(number, reply);
       });
}

void Session::keep(Call call, RequestPlan plan) {
  redis::Pipeline questions;
  if (login.user != context_.upstreams.own_login().user && !plan.keys.empty())
    add_permission(questions, login.user, plan.rewritten.empty() ? call.request : plan.rewritten, plan);
  auto then = [this, call = std::move(call), plan = std::move(plan)](std::span<redis::Reply> answers) mutable {
    if (const std::string refusal = permission_refusal(answers, false); !refusal.empty())
      return abort_transaction(call, refusal);
    transaction_->keep(std::move(call.request), plan);
    call.answer(kQueued);
  };
  questions.commands() == 0 ? then({}) : context_.upstreams.reading().ask(questions, std::move(then));
}

// A malformed command has Redis abort it, as it does when it refuses one itself.
void Session::abort_transaction(const Call& call, const std::string& refusal) {
  pass({"GET"}, [call, refusal](std::string_view) { call.answer(refusal); });
}

}  // namespace freshet::gateway
