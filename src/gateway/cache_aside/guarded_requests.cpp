#include "gateway/cache_aside/guarded_requests.h"

#include <algorithm>

#include "gateway/auth/permission.h"
#include "gateway/commands/replies.h"
#include "redis/resp/framer.h"

namespace freshet::gateway {
namespace {

/// Whether the gateway may run it on its own link, in one step with its scripts. A client's script or SORT would run
/// there with the gateway's rights, and a stateful command in the wrong state.
bool can_run_for(const Caller& caller, const Command& command, const Upstreams& upstreams) {
  const bool is_own_user = caller.login.user == upstreams.own_login().user;
  if (command.role == CommandRole::script) return is_own_user;
  if (command.reaches_further && !is_own_user) return false;
  return command.writes && (command.role != CommandRole::stateful || command.is_of_module);
}

bool is_slot_error(std::string_view reply) {
  return is_error(reply) &&
         redis::is_about_slot({.type = redis::Reply::Type::error, .text = std::string(reply.substr(1))});
}

}  // namespace

/// One request, in steps.
class GuardedRequests::Guarded : public std::enable_shared_from_this<Guarded> {
 public:
  Guarded(const KeyGuard::Context& context, std::shared_ptr<Caller> caller, const Command& command,
          redis::Request request, RequestPlan plan, UpstreamConnection::OnFrame on_reply)
      : upstreams_(context.upstreams),
        caller_(std::move(caller)),
        role_(command.role),
        request_(std::move(request)),
        plan_(std::move(plan)),
        on_reply_(std::move(on_reply)),
        if_lost_(if_lost(command, request_)),
        writes_(command.writes || role_ == CommandRole::script),
        on_own_link_(can_run_for(*caller_, command, upstreams_)),
        guard_(
            std::make_shared<KeyGuard>(context, caller_, accesses_of(command, request_, plan_, caller_->freshness))) {
    if (!writes_) return;
    ticket_ = caller_->turns.take_ticket();
    for_each_key([this](const std::string& key) { caller_->notes.being_written.insert(key); });
  }

  void ask_permission() {
    const std::string& own_user = upstreams_.own_login().user;
    if (caller_->login.user == own_user) return begin();
    redis::Pipeline questions;
    add_permission(questions, caller_->login.user, request_, plan_);
    if (on_own_link_) add_permission(questions, own_user, request_, plan_);
    upstreams_.reading()
        .for_key(first_key())
        ->ask(questions, [self = shared_from_this()](std::span<redis::Reply> answers) {
          const std::string refusal = permission_refusal(answers.first(1), false);
          self->on_own_link_ = self->on_own_link_ && answers.back().type == redis::Reply::Type::status;
          refusal.empty() ? self->begin() : self->await_turn(refusal);
        });
  }

 private:
  template <class Action>
  void for_each_key(const Action& action) const {
    for (const KeyArgument& key : plan_.keys) {
      if (key.match) action(key.match.key);
    }
  }

  const std::string& first_key() const { return request_[plan_.keys.front().place]; }

  void begin() {
    guard_->begin([self = shared_from_this()](std::string_view error) { self->await_turn(std::string(error)); });
  }

  void await_turn(const std::string& error) {
    const auto step = [self = shared_from_this(), error] {
      self->has_turn_ = self->writes_;
      error.empty() ? self->run() : self->answer(error);
    };
    writes_ ? caller_->turns.await(ticket_, step) : step();
  }

  void pass_turn() {
    if (std::exchange(has_turn_, false)) caller_->turns.pass_on();
  }

  void run() {
    const bool refused = !guard_->refused_keys().empty();
    if (refused && is_conditional(if_lost_)) {
      guard_->withhold();
      return end({});
    }
    for (const KeyArgument& key : plan_.keys) {
      if (!key.match || !guard_->hides(key.match.key)) continue;
      request_[key.place] = absent_twin(key.match.key);
      on_own_link_ = false;
    }
    // In a cluster, the client's relay splits commands and follows redirects.
    const bool is_routed = upstreams_.primaries().is_cluster() && (!guard_->adds() || guard_->has_moving_key());
    on_own_link_ && !is_routed ? run_on_own_link() : run_as_client();
  }

  void run_on_own_link() {
    // A Redis that is out of memory refuses MULTI, and must still take what frees some.
    const bool atomic = guard_->adds();
    std::vector<redis::Request> before = guard_->erasures();
    if (atomic) before.insert(before.begin(), {"MULTI"});
    std::vector<redis::Request> after = guard_->endings();
    if (atomic) after.push_back({"EXEC"});

    UpstreamConnection& link = *upstreams_.writing_for(caller_->login).for_key(first_key());
    const auto frames = std::make_shared<std::vector<std::string>>();
    const auto send = [&, place = before.size(),
                       count = before.size() + 1 + after.size()](const redis::Request& command) {
      link.send(redis::Pipeline().add_all(command).bytes(),
                [self = shared_from_this(), frames, place, count](std::string_view reply) {
                  frames->emplace_back(reply);
                  if (frames->size() == count) self->ran_on_own_link({frames->begin(), frames->end()}, place);
                });
    };
    std::ranges::for_each(before, send);
    send(request_);
    std::ranges::for_each(after, send);
    // After a redirect it runs again, and a cluster's requests come one at a time.
    pass_turn();
  }

  /// `frames[place]` is the command's.
  void ran_on_own_link(std::vector<std::string_view> frames, std::size_t place) {
    if (guard_->adds() && frames.front() == kOk) {
      const auto results = redis::elements_of(frames.back());
      if (!results) {
        if (std::ranges::any_of(frames, is_slot_error)) return run_as_client();
        return answer(is_error(frames[place]) ? frames[place] : *std::ranges::find_if(frames, is_error));
      }
      frames = *results;
      --place;
    } else if (guard_->adds()) {
      frames.pop_back();  // Its user may not send MULTI, so each has run as it came.
    }
    if (guard_->take_endings(std::span(frames).subspan(place + 1))) return conclude(frames[place]);
    end(std::string(frames[place]));
  }

  void run_as_client() {
    const bool is_plain_set = role_ == CommandRole::setex || role_ == CommandRole::psetex ||
                              (role_ == CommandRole::mset && request_.size() == 3) ||
                              (role_ == CommandRole::set && !wants_old_value(request_));
    if (is_plain_set && !guard_->refused_keys().empty()) return end(std::string(kOk));
    guard_->erase([self = shared_from_this()](std::string_view error) {
      if (!error.empty()) return self->answer(error);
      self->caller_->pass(self->request_, [self](std::string_view reply) { self->end(std::string(reply)); });
      // Redis takes what comes in one write without serving another client in between.
      if (self->upstreams_.primaries().is_cluster()) return;
      for (const std::string& key : self->guard_->refused_keys())
        self->caller_->pass({"UNLINK", key}, [](std::string_view) {});
    });
  }

  void end(std::string reply) {
    guard_->end([self = shared_from_this(), reply = std::move(reply)](std::string_view error) {
      error.empty() ? self->conclude(reply) : self->answer(error);
    });
  }

  void conclude(std::string_view reply) {
    if (guard_->refused_keys().empty()) return answer(reply);
    answer(lost_reply(if_lost_, reply, caller_->login.resp3));
  }

  void answer(std::string_view reply) {
    std::unordered_multiset<std::string>& written = caller_->notes.being_written;
    if (writes_) for_each_key([&written](const std::string& key) { written.erase(written.find(key)); });
    pass_turn();
    on_reply_(reply);
  }

  Upstreams& upstreams_;
  std::shared_ptr<Caller> caller_;
  CommandRole role_;
  redis::Request request_;
  RequestPlan plan_;
  UpstreamConnection::OnFrame on_reply_;
  IfLost if_lost_;
  bool writes_;
  bool on_own_link_;
  std::shared_ptr<KeyGuard> guard_;
  std::uint64_t ticket_ = 0;
  bool has_turn_ = false;
};

Lane GuardedRequests::lane_of(const Caller& caller, const Command& command, const RequestPlan& plan) const {
  const bool cluster = context_.upstreams.primaries().is_cluster();
  if (!command.writes && command.role != CommandRole::script)
    return cluster && plan.keys.size() > 1 ? Lane::alone : Lane::read;
  // A write is judged by what the one before it has left. In a cluster, a redirect would let a later one overtake.
  const bool follows_write = std::ranges::any_of(plan.keys, [&caller](const KeyArgument& key) {
    return key.match && caller.notes.being_written.contains(key.match.key);
  });
  return follows_write || cluster || !can_run_for(caller, command, context_.upstreams) ? Lane::alone : Lane::guard;
}

void GuardedRequests::serve(std::shared_ptr<Caller> caller, const Command& command, redis::Request request,
                            RequestPlan plan, UpstreamConnection::OnFrame on_reply) {
  std::make_shared<Guarded>(context_, std::move(caller), command, std::move(request), std::move(plan),
                            std::move(on_reply))
      ->ask_permission();
}

}  // namespace freshet::gateway
