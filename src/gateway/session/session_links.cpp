#include <utility>

#include "gateway/cluster/cluster_commands.h"
#include "gateway/commands/replies.h"
#include "gateway/session/session.h"

namespace freshet::gateway {

void Session::pass(const redis::Request& request, UpstreamConnection::OnFrame on_reply) {
  if (closed_) return on_reply(error_reply("ERR the client has gone"));
  if (is_cluster()) {
    const CommandRole role = context_.commands.find(request.front()).role;
    const bool in_transaction = transaction_ || role == CommandRole::multi;
    const bool is_own =
        own_link_ && (subscriptions_->restricted(login.resp3) || (is_of_connection(role) && !in_transaction));
    if (!is_own) return relay().pass(request, std::move(on_reply));
  }
  has_shared_ = has_shared_ || !own_link_;
  (own_link_ ? *own_link_ : shared_link(request)).send(request, std::move(on_reply));
}

UpstreamConnection& Session::shared_link(const redis::Request& request) {
  using enum Upstreams::Traffic;
  Upstreams& upstreams = context_.upstreams;
  const redis::Host host = upstreams.outages().live_host();
  // Redis would refuse a new link its SELECT. Such a request runs alone.
  if (lane_ == Lane::alone && context_.commands.find(request).allows_busy)
    return upstreams.shared({.user = login.user, .password = login.password, .resp3 = login.resp3}, auth_session_, host,
                            reads);
  return upstreams.shared(login, auth_session_, host,
                          lane_ == Lane::shared_reads || lane_ == Lane::read ? reads : writes);
}

ClusterRelay& Session::relay() {
  if (relay_) return *relay_;
  ClusterRelay::Client client{
      .shared_link = [this](const redis::Host& host) -> UpstreamConnection& {
        return context_.upstreams.shared(login, auth_session_, host, Upstreams::Traffic::writes);
      },
      .open_link = [this](const redis::Host& host) { return context_.upstreams.open(usable_login(), host); },
      .on_state_lost = [this] { close(); },
      .on_blocking_received =
          [weak = weak_from_this()] {
            if (const std::shared_ptr<Session> self = weak.lock()) self->head_start_.reset();
          }};
  relay_ = std::make_shared<ClusterRelay>(context_, std::move(client));
  return *relay_;
}

void Session::open_own_link() {
  if (own_link_) return;
  own_link_ = context_.upstreams.open(usable_login(), context_.upstreams.outages().live_host(true));
  subscriptions_ = std::make_unique<Subscriptions>();
  own_link_->on_push = [weak = weak_from_this()](std::string_view frame) {
    const std::shared_ptr<Session> self = weak.lock();
    if (!self || !self->subscriptions_->is_push(frame, self->login.resp3)) return false;
    const std::optional<std::string> rest = self->tracks_own_keys_ ? std::nullopt : without_own_keys(frame);
    if (!rest || !rest->empty()) self->queue_.push(rest ? *rest : frame);
    self->check_output();
    return true;
  };
  own_link_->on_ready = [weak = weak_from_this()] {
    if (const std::shared_ptr<Session> self = weak.lock()) self->own_link_ready();
  };
  own_link_->on_lost = [weak = weak_from_this(), link = own_link_.get()] {
    if (const std::shared_ptr<Session> self = weak.lock(); self && self->own_link_.get() == link) self->own_link_lost();
  };
}

void Session::keep_own_link_alive() {
  own_link_->keep_alive([self = shared_from_this()] { self->advance(); });
}

void Session::close_own_link() {
  if (relay_) std::exchange(relay_, nullptr)->close();
  if (own_link_) std::exchange(own_link_, nullptr)->give_up("the client is done with it");
}

bool Session::wants_own_link(const Command& command, const redis::Request& request, const RequestPlan& plan) const {
  using enum CommandRole;
  if (owed_multi_ != OwedMulti::none) return command.role != quit && command.role != reset && command.role != web;
  if (plan.kind == RequestPlan::Kind::refuse || plan.kind == RequestPlan::Kind::serve) return false;
  if (command.role == client) return !is_about_login(request) && !redis::has_word(request, 1, "REPLY");
  return command.needs_own_link() || (command.role >= multi && command.role <= monitor);
}

void Session::own_link_ready() {
  if (!std::exchange(is_opening_, false)) return;
  if (const OwedMulti owed = std::exchange(owed_multi_, OwedMulti::none); owed != OwedMulti::none) {
    own_link_->send(redis::Request{"MULTI"}, [self = shared_from_this()](std::string_view reply) {
      self->is_opening_ = false;
      // The client has had its OK, and can only be told by the end of its connection.
      is_error(reply) ? self->close() : self->advance();
    });
    if (owed == OwedMulti::failed) own_link_->send(redis::Request{"GET"}, [](std::string_view) {});
    transaction_ =
        std::make_unique<Transaction>(context_.services.options.max_request, context_.services.redis.database);
    is_opening_ = true;
    return;
  }
  advance();
}

void Session::own_link_lost() {
  // The transaction, the subscriptions and the watched keys have gone with it, as the client must find out.
  if (!std::exchange(is_opening_, false) || is_link_loss(own_link_->failure())) return close();
  busy_ = std::exchange(own_link_, nullptr)->failure();
  advance();
}

void Session::start_while_busy(const Command& command, const Call& call, const std::string& busy) {
  if (owed_multi_ == OwedMulti::none) {
    if (command.role == CommandRole::multi && call.request.size() == 1) {
      owed_multi_ = OwedMulti::sound;
      return call.answer(kOk);
    }
    return command.allows_busy ? pass_on(command, call) : call.answer(error_reply(busy));
  }
  const bool ends = command.role == CommandRole::exec || command.role == CommandRole::discard;
  owed_multi_ = ends ? OwedMulti::none : OwedMulti::failed;
  if (command.role == CommandRole::discard) return call.answer(kOk);
  call.answer(error_reply(ends ? "EXECABORT Transaction discarded because of: " + busy : busy));
}

}  // namespace freshet::gateway
