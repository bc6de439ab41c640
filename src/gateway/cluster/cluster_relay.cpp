#include "gateway/cluster/cluster_relay.h"

#include <utility>

#include "base/text.h"
#include "gateway/commands/replies.h"

namespace freshet::gateway {
namespace {

constexpr std::string_view kClientGone = "-ERR the client has gone\r\n";
constexpr std::string_view kNotOneSlot =
    "-CROSSSLOT behind the gateway is a cluster. The keys of a transaction must share a slot, which must not be "
    "moving.\r\n";

std::string wire_form(const redis::Request& request) {
  return std::string(redis::Pipeline().add_all(request).bytes());
}

}  // namespace

ClusterRelay::ClusterRelay(WorkerContext& context, Client client)
    : context_(context), client_(std::move(client)), own_(context.upstreams.primaries(), nullptr) {}

void ClusterRelay::pass(const redis::Request& request, UpstreamConnection::OnFrame on_reply) {
  // A command that went straight to a slot's new owner would overtake one that the old owner is yet to redirect.
  const std::shared_ptr<const redis::Layout> layout = context_.upstreams.primaries().layout();
  if (running_ > 0 && (layout != layout_ || redirected_ || !held_.empty())) {
    held_.emplace_back(request, std::move(on_reply));
    return;
  }
  layout_ = layout;
  begin(request, std::move(on_reply));
}

void ClusterRelay::ended() {
  if (--running_ > 0) return;
  redirected_ = false;
  if (held_.empty()) return;
  layout_ = context_.upstreams.primaries().layout();
  for (auto& [request, on_reply] : std::exchange(held_, {})) begin(request, std::move(on_reply));
}

void ClusterRelay::begin(const redis::Request& request, UpstreamConnection::OnFrame on_reply) {
  if (closed_) return on_reply(kClientGone);
  ++running_;
  UpstreamConnection::OnFrame done = [self = shared_from_this(),
                                      on_reply = std::move(on_reply)](std::string_view reply) {
    self->ended();
    on_reply(reply);
  };

  const Command& command = context_.commands.find(request);
  const std::optional<redis::Request> whole = scripts_.see(request, host_for(command, request));
  dispatch(command, whole ? *whole : request, std::move(done));
}

void ClusterRelay::dispatch(const Command& command, const redis::Request& request, UpstreamConnection::OnFrame done) {
  const bool ends = in_transaction_ && (command.role == CommandRole::exec ||
                                        (command.role == CommandRole::discard && request.size() == 1));
  if (command.role == CommandRole::multi && request.size() == 1 && !in_transaction_)
    return begin_transaction(std::move(done));
  if (ends) in_transaction_ = false;
  if (ends && !pinned_ && command.role == CommandRole::discard) return done(kOk);
  if (ends && !pinned_ && prelude_.empty()) return done("*0\r\n");
  if (ends && !pinned_) {
    return queue_first(redis::Destination(context_.upstreams.outages().live_host()), wire_form(request),
                       [this, done](std::string_view reply) {
                         pinned_.reset();
                         done(reply);
                       });
  }
  if (pinned_ && (ends || in_transaction_ || is_one_of(request, {"WATCH"})))
    return send_pinned(request, ends, std::move(done));
  if (in_transaction_) return queue_unpinned(command, request, done);
  if (pinned_ && is_one_of(request, {"UNWATCH"})) return send_pinned(request, request.size() == 1, std::move(done));
  spread(command, request, std::move(done));
}

redis::Host ClusterRelay::host_for(const Command& command, const redis::Request& request) {
  // Where Redis has not said which arguments are keys, this is a guess, and a redirect corrects it.
  const std::vector<std::size_t> places = command.keys_in(request);
  return places.empty() ? context_.upstreams.outages().live_host() : layout_->node_for(request[places.front()]).host;
}

std::shared_ptr<ClusterRelay::Errand> ClusterRelay::errand_for(const redis::Request& request,
                                                               UpstreamConnection::OnFrame on_reply) const {
  return std::make_shared<Errand>(Errand{.bytes = wire_form(request),
                                         .on_reply = std::move(on_reply),
                                         .deadline = now() + context_.services.options.timeout});
}

void ClusterRelay::spread(const Command& command, const redis::Request& request, UpstreamConnection::OnFrame on_reply) {
  const FanOut how = fan_out_of(command, request);
  if (how == FanOut::each_key) return split(command, request, std::move(on_reply));
  if (how == FanOut::scan) return scan(request, on_reply);
  if (how == FanOut::every_node) {
    std::vector<std::pair<redis::Host, redis::Request>> parts;
    parts.reserve(layout_->nodes.size());
    for (const redis::Node& node : layout_->nodes) parts.emplace_back(node.host, request);
    return send_parts(request, parts, std::move(on_reply));
  }

  if (is_one_of(request, {"INFO"})) {
    on_reply = [request, on_reply](std::string_view reply) { on_reply(as_one_server(request, reply)); };
  }
  const std::shared_ptr<Errand> errand = errand_for(request, on_reply);
  errand->own = command.role == CommandRole::stateful || command.runs_script;
  errand->blocks = command.blocks;
  errand->watch = is_one_of(request, {"WATCH"});
  // Keys that share a slot are usually meant to be set together, so MSET waits for the move to end.
  if (how == FanOut::one_node && command.role != CommandRole::mset && can_split(command, request)) {
    errand->split = [this, &command, request, on_reply] { split(command, request, on_reply); };
  }
  send(errand, redis::Destination(host_for(command, request)));
}

void ClusterRelay::split(const Command& command, const redis::Request& request, UpstreamConnection::OnFrame on_reply) {
  std::vector<std::pair<redis::Host, redis::Request>> parts;
  for (redis::Request& part : split_by_key(command, request)) {
    const redis::Host& host = layout_->node_for(part[1]).host;
    parts.emplace_back(host, std::move(part));
  }
  send_parts({request.front()}, parts, std::move(on_reply));
}

void ClusterRelay::send_parts(const redis::Request& request,
                              const std::vector<std::pair<redis::Host, redis::Request>>& parts,
                              UpstreamConnection::OnFrame on_reply) {
  struct Gathering {
    redis::Request request;
    std::vector<std::string> replies;
    std::size_t missing;
    UpstreamConnection::OnFrame on_reply;
    std::size_t bytes = 0;
    std::string refusal;
  };

  const auto all = std::make_shared<Gathering>(
      Gathering{request, std::vector<std::string>(parts.size()), parts.size(), std::move(on_reply)});
  const auto charge = std::make_shared<MemoryCharge>(&context_.memory.budget());
  const std::size_t most = context_.services.options.max_output;
  for (std::size_t place = 0; place < parts.size(); ++place) {
    const auto gather = [all, charge, place, most, &memory = context_.memory](std::string_view reply) {
      all->bytes += reply.size();
      if (all->refusal.empty() && all->bytes > most) all->refusal = redis::too_long_reply(most);
      if (all->refusal.empty() && charge->set(all->bytes) && !memory.make_room(all->bytes))
        all->refusal = memory.refusal();
      if (all->refusal.empty()) all->replies[place] = reply;
      if (--all->missing == 0)
        all->on_reply(all->refusal.empty() ? merge_replies(all->request, all->replies) : all->refusal);
    };
    send(errand_for(parts[place].second, gather), redis::Destination(parts[place].first));
  }
}

void ClusterRelay::scan(redis::Request request, const UpstreamConnection::OnFrame& on_reply) {
  const auto number = parse_integer<std::uint64_t>(request[1]);
  if (!number) return on_reply(error_reply("ERR invalid cursor"));
  const ScanCursor cursor = ScanCursor::of(*number);
  const std::size_t nodes = layout_->nodes.size();
  if (cursor.node >= nodes) return on_reply("*2\r\n$1\r\n0\r\n*0\r\n");
  request[1] = std::to_string(cursor.at);
  const auto carry_on = [cursor, nodes, on_reply](std::string_view reply) {
    on_reply(cursor.carried_on(reply, nodes));
  };
  send(errand_for(request, carry_on), redis::Destination(layout_->nodes[cursor.node].host));
}

void ClusterRelay::send(const std::shared_ptr<Errand>& errand, const redis::Destination& to) {
  if (closed_ || (finishing_ && errand->own)) return errand->on_reply(kClientGone);
  UpstreamConnection& link = errand->own ? *own_link(to.host()) : client_.shared_link(to.host());
  if (to.needs_asking()) {
    link.send(wire_form({"ASKING"}),
              [errand](std::string_view reply) { errand->refusal = is_error(reply) ? reply : ""; });
  }
  const auto answered = [self = shared_from_this(), errand, to](std::string_view reply) {
    self->answered(errand, to, reply);
  };
  // ASKING holds only for the very next command.
  errand->blocks && !to.needs_asking() ? link.send_blocking(errand->bytes, answered, client_.on_blocking_received)
                                       : link.send(errand->bytes, answered);
}

void ClusterRelay::answered(const std::shared_ptr<Errand>& errand, redis::Destination to, std::string_view reply) {
  using enum redis::Destination::Next;
  if (!is_error(reply) && errand->watch && !closed_) pinned_ = own_link(pinned_host_ = to.host());
  const redis::Destination::Next next = follow(to, reply);
  if (next == deliver) return errand->on_reply(reply);
  if (next != try_later && !errand->refusal.empty()) return errand->on_reply(errand->refusal);
  redirected_ = redirected_ || next != try_later;
  if (next == resend) return send(errand, to);

  if (errand->split) return errand->split();
  if (now() >= errand->deadline)
    return errand->on_reply(next == unsettled ? error_reply(redis::Destination::kUnsettled) : reply);
  context_.loop.after(Millis(10), [self = shared_from_this(), errand, again = redis::Destination(to.host())] {
    self->send(errand, again);
  });
}

void ClusterRelay::begin_transaction(UpstreamConnection::OnFrame on_reply) {
  prelude_.clear();
  prelude_bytes_ = 0;
  in_transaction_ = !pinned_;
  if (!pinned_) return on_reply(kOk);
  send_pinned({"MULTI"}, false, [this, on_reply = std::move(on_reply)](std::string_view reply) {
    in_transaction_ = !is_error(reply);
    on_reply(reply);
  });
}

void ClusterRelay::queue_unpinned(const Command& command, const redis::Request& request,
                                  const UpstreamConnection::OnFrame& on_reply) {
  constexpr std::size_t kLongestPrelude = std::size_t{1} << 20U;
  std::string bytes = wire_form(request);
  prelude_bytes_ += bytes.size();
  const bool keyless = (command.role == CommandRole::plain || command.role == CommandRole::script) &&
                       command.takes(request) && command.keys_in(request).empty();
  if (!keyless || prelude_bytes_ > kLongestPrelude)
    return queue_first(redis::Destination(host_for(command, request)), bytes, on_reply);

  // If Redis then refuses it, that aborts the transaction.
  prelude_.push_back(std::move(bytes));
  on_reply(kQueued);
}

void ClusterRelay::queue_first(const redis::Destination& to, const std::string& bytes,
                               const UpstreamConnection::OnFrame& on_reply) {
  if (closed_) return on_reply(kClientGone);
  const std::shared_ptr<UpstreamConnection> link = pinned_ = own_link(pinned_host_ = to.host());
  const auto queued = [self = shared_from_this(), link, to, bytes, on_reply](std::string_view reply) {
    using enum redis::Destination::Next;
    redis::Destination elsewhere = to;
    const redis::Destination::Next next = self->follow(elsewhere, reply);
    if (next == deliver || next == try_later) return on_reply(reply);
    if (next == unsettled || elsewhere.needs_asking()) return on_reply(kNotOneSlot);
    link->send(wire_form({"DISCARD"}), [](std::string_view) {});
    self->queue_first(elsewhere, bytes, on_reply);
  };
  // If MULTI were refused, a command that was sent behind it would run at once. The client has had its OK, and can only
  // be told by the end of its connection.
  link->send(wire_form({"MULTI"}), [link, bytes, queued, prelude = prelude_](std::string_view reply) {
    if (is_error(reply)) link->give_up("it refused MULTI");
    for (const std::string& earlier : prelude) link->send(earlier, [](std::string_view) {});
    link->send(bytes, queued);
  });
}

void ClusterRelay::send_pinned(const redis::Request& request, bool unpins, UpstreamConnection::OnFrame on_reply) {
  pinned_->send(wire_form(request),
                [self = shared_from_this(), unpins, on_reply = std::move(on_reply)](std::string_view reply) {
                  if (unpins) self->pinned_.reset();
                  redis::Destination to(self->pinned_host_);
                  on_reply(self->follow(to, reply) == redis::Destination::Next::resend ? kNotOneSlot : reply);
                });
}

redis::Destination::Next ClusterRelay::follow(redis::Destination& to, std::string_view reply) const {
  return is_error(reply) ? context_.upstreams.primaries().follow(to, trim(reply.substr(1)))
                         : redis::Destination::Next::deliver;
}

const std::shared_ptr<UpstreamConnection>& ClusterRelay::own_link(const redis::Host& host) {
  return own_.to(host, [&] {
    std::shared_ptr<UpstreamConnection> link = client_.open_link(host);
    link->on_lost = [weak = weak_from_this(), lost = link.get()] {
      const std::shared_ptr<ClusterRelay> self = weak.lock();
      if (self && !self->closed_ && (self->finishing_ || self->pinned_.get() == lost)) self->client_.on_state_lost();
    };
    return link;
  });
}

void ClusterRelay::finish() {
  finishing_ = true;
  own_.for_each([](UpstreamConnection& link) { link.finish(); });
}

void ClusterRelay::login_changed() {
  own_.for_each([](UpstreamConnection& link) { link.give_up("the client is done with it"); });
}

void ClusterRelay::close() {
  closed_ = true;
  login_changed();
  own_.clear();
  pinned_.reset();
}

}  // namespace freshet::gateway
