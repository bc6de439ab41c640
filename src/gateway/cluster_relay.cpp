#include "gateway/cluster_relay.h"

#include <utility>

#include "base/text.h"
#include "gateway/replies.h"

namespace freshet::gateway {
namespace {

constexpr std::string_view kClientGone = "-ERR the client has gone\r\n";
constexpr std::string_view kNotOneSlot =
    "-CROSSSLOT behind the gateway is a cluster. The keys of a transaction must share a slot, which must not be "
    "moving.\r\n";

std::string wire_form(const Request& request) {
  return std::string(redis::Pipeline().add_all(request).bytes());
}

}  // namespace

ClusterRelay::ClusterRelay(Desk& desk, Client client)
    : desk_(desk), client_(std::move(client)), own_(desk.upstreams.primaries(), nullptr) {}

void ClusterRelay::pass(const Request& request, Link::OnFrame on_reply) {
  // A command that went straight to a slot's new owner would overtake one that the old owner is yet to redirect.
  const std::shared_ptr<const redis::Layout> layout = desk_.upstreams.primaries().layout();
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
  layout_ = desk_.upstreams.primaries().layout();
  for (auto& [request, on_reply] : std::exchange(held_, {})) begin(request, std::move(on_reply));
}

void ClusterRelay::begin(const Request& request, Link::OnFrame on_reply) {
  if (closed_) return on_reply(kClientGone);
  ++running_;
  Link::OnFrame done = [self = shared_from_this(), on_reply = std::move(on_reply)](std::string_view reply) {
    self->ended();
    on_reply(reply);
  };

  const Command& command = desk_.commands.find(request);
  const std::optional<Request> whole = scripts_.see(request, host_for(command, request));
  dispatch(command, whole ? *whole : request, std::move(done));
}

void ClusterRelay::dispatch(const Command& command, const Request& request, Link::OnFrame done) {
  const bool ends =
      in_transaction_ && (command.role == Role::exec || (command.role == Role::discard && request.size() == 1));
  if (command.role == Role::multi && request.size() == 1 && !in_transaction_) return begin_transaction(std::move(done));
  if (ends) in_transaction_ = false;
  if (ends && !pinned_ && command.role == Role::discard) return done(kOk);
  if (ends && !pinned_ && prelude_.empty()) return done("*0\r\n");
  if (ends && !pinned_) {
    return queue_first(
        layout_->nodes.front().host, wire_form(request),
        [this, done](std::string_view reply) {
          pinned_.reset();
          done(reply);
        },
        0);
  }
  if (pinned_ && (ends || in_transaction_ || is_one_of(request, {"WATCH"})))
    return send_pinned(request, ends, std::move(done));
  if (in_transaction_) return queue_unpinned(command, request, done);
  if (pinned_ && is_one_of(request, {"UNWATCH"})) return send_pinned(request, request.size() == 1, std::move(done));
  spread(command, request, std::move(done));
}

redis::Host ClusterRelay::host_for(const Command& command, const Request& request) {
  // Where Redis has not said which arguments are keys, this is a guess, and a redirect corrects it.
  const std::vector<std::size_t> places = command.keys_in(request);
  return places.empty() ? layout_->nodes.front().host : layout_->node_for(request[places.front()]).host;
}

std::shared_ptr<ClusterRelay::Errand> ClusterRelay::errand_for(const Request& request, Link::OnFrame on_reply) const {
  return std::make_shared<Errand>(Errand{.bytes = wire_form(request),
                                         .on_reply = std::move(on_reply),
                                         .deadline = now() + desk_.services.options.timeout});
}

void ClusterRelay::spread(const Command& command, const Request& request, Link::OnFrame on_reply) {
  const Spread how = spread_of(command, request);
  if (how == Spread::each_key) return split(command, request, std::move(on_reply));
  if (how == Spread::scan) return scan(request, on_reply);
  if (how == Spread::every_node) {
    std::vector<std::pair<redis::Host, Request>> parts;
    parts.reserve(layout_->nodes.size());
    for (const redis::Node& node : layout_->nodes) parts.emplace_back(node.host, request);
    return send_parts(request, parts, std::move(on_reply));
  }

  if (is_one_of(request, {"INFO"})) {
    on_reply = [request, on_reply](std::string_view reply) { on_reply(as_one_server(request, reply)); };
  }
  const std::shared_ptr<Errand> errand = errand_for(request, on_reply);
  errand->own = command.role == Role::stateful;
  errand->watch = is_one_of(request, {"WATCH"});
  // Keys that share a slot are usually meant to be set together, so MSET waits for the move to end.
  if (how == Spread::one_node && command.role != Role::mset && can_split(command, request)) {
    errand->split = [this, &command, request, on_reply] { split(command, request, on_reply); };
  }
  send(errand, {host_for(command, request)}, 0);
}

void ClusterRelay::split(const Command& command, const Request& request, Link::OnFrame on_reply) {
  std::vector<std::pair<redis::Host, Request>> parts;
  for (Request& part : split_by_key(command, request)) {
    const redis::Host& host = layout_->node_for(part[1]).host;
    parts.emplace_back(host, std::move(part));
  }
  send_parts({request.front()}, parts, std::move(on_reply));
}

void ClusterRelay::send_parts(const Request& request, const std::vector<std::pair<redis::Host, Request>>& parts,
                              Link::OnFrame on_reply) {
  struct Gathering {
    Request request;
    std::vector<std::string> replies;
    std::size_t missing;
    Link::OnFrame on_reply;
    std::size_t bytes = 0;
  };

  const auto all = std::make_shared<Gathering>(
      Gathering{request, std::vector<std::string>(parts.size()), parts.size(), std::move(on_reply)});
  const std::size_t most = desk_.services.options.max_output;
  for (std::size_t place = 0; place < parts.size(); ++place) {
    const auto gather = [all, place, most](std::string_view reply) {
      all->bytes += reply.size();
      if (all->bytes <= most) all->replies[place] = reply;
      if (--all->missing == 0)
        all->on_reply(all->bytes > most ? too_long_reply(most) : merge_replies(all->request, all->replies));
    };
    send(errand_for(parts[place].second, gather), {parts[place].first}, 0);
  }
}

void ClusterRelay::scan(Request request, const Link::OnFrame& on_reply) {
  const auto number = parse_integer<std::uint64_t>(request[1]);
  if (!number) return on_reply(error_reply("ERR invalid cursor"));
  const ScanCursor cursor = ScanCursor::of(*number);
  const std::size_t nodes = layout_->nodes.size();
  if (cursor.node >= nodes) return on_reply("*2\r\n$1\r\n0\r\n*0\r\n");
  request[1] = std::to_string(cursor.at);
  const auto carry_on = [cursor, nodes, on_reply](std::string_view reply) {
    on_reply(cursor.carried_on(reply, nodes));
  };
  send(errand_for(request, carry_on), {layout_->nodes[cursor.node].host}, 0);
}

void ClusterRelay::send(const std::shared_ptr<Errand>& errand, const redis::Redirect& to, int hops) {
  if (closed_ || (finishing_ && errand->own)) return errand->on_reply(kClientGone);
  Link& link = errand->own ? *own_link(to.host) : client_.shared_link(to.host);
  if (to.is_ask) {
    link.send(wire_form({"ASKING"}),
              [errand](std::string_view reply) { errand->refusal = is_error(reply) ? reply : ""; });
  }
  link.send(errand->bytes, [self = shared_from_this(), errand, host = to.host, hops](std::string_view reply) {
    self->answered(errand, host, hops, reply);
  });
}

void ClusterRelay::answered(const std::shared_ptr<Errand>& errand, const redis::Host& from, int hops,
                            std::string_view reply) {
  if (!is_error(reply)) {
    if (errand->watch && !closed_) pinned_ = own_link(pinned_host_ = from);
    return errand->on_reply(reply);
  }
  const auto redirect = redirect_in(reply, from);
  if (redirect && !errand->refusal.empty()) return errand->on_reply(errand->refusal);
  redirected_ = redirected_ || redirect;
  if (redirect && hops < redis::Redirect::kMostHops) return send(errand, *redirect, hops + 1);
  if (!redirect && !reply.starts_with("-TRYAGAIN")) return errand->on_reply(reply);

  if (errand->split) return errand->split();
  if (now() >= errand->deadline) return errand->on_reply(redirect ? error_reply(redis::Redirect::kUnsettled) : reply);
  desk_.loop.after(Millis(10), [self = shared_from_this(), errand, from] { self->send(errand, {from}, 0); });
}

void ClusterRelay::begin_transaction(Link::OnFrame on_reply) {
  prelude_.clear();
  prelude_bytes_ = 0;
  in_transaction_ = !pinned_;
  if (!pinned_) return on_reply(kOk);
  send_pinned({"MULTI"}, false, [this, on_reply = std::move(on_reply)](std::string_view reply) {
    in_transaction_ = !is_error(reply);
    on_reply(reply);
  });
}

void ClusterRelay::queue_unpinned(const Command& command, const Request& request, const Link::OnFrame& on_reply) {
  constexpr std::size_t kLongestPrelude = std::size_t{1} << 20U;
  std::string bytes = wire_form(request);
  prelude_bytes_ += bytes.size();
  const bool keyless = (command.role == Role::plain || command.role == Role::script) && command.takes(request) &&
                       command.keys_in(request).empty();
  if (!keyless || prelude_bytes_ > kLongestPrelude) return queue_first(host_for(command, request), bytes, on_reply, 0);

  // If Redis then refuses it, that aborts the transaction.
  prelude_.push_back(std::move(bytes));
  on_reply(kQueued);
}

void ClusterRelay::queue_first(const redis::Host& host, const std::string& bytes, const Link::OnFrame& on_reply,
                               int hops) {
  if (closed_) return on_reply(kClientGone);
  const std::shared_ptr<Link> link = pinned_ = own_link(pinned_host_ = host);
  const auto queued = [self = shared_from_this(), link, host, bytes, on_reply, hops](std::string_view reply) {
    const auto redirect = self->redirect_in(reply, host);
    if (!redirect) return on_reply(reply);
    if (redirect->is_ask || hops == redis::Redirect::kMostHops) return on_reply(kNotOneSlot);
    link->send(wire_form({"DISCARD"}), [](std::string_view) {});
    self->queue_first(redirect->host, bytes, on_reply, hops + 1);
  };
  // If MULTI were refused, a command that was sent behind it would run at once. The client has had its OK, and can only
  // be told by the end of its connection.
  link->send(wire_form({"MULTI"}), [link, bytes, queued, prelude = prelude_](std::string_view reply) {
    if (is_error(reply)) link->give_up("it refused MULTI");
    for (const std::string& earlier : prelude) link->send(earlier, [](std::string_view) {});
    link->send(bytes, queued);
  });
}

void ClusterRelay::send_pinned(const Request& request, bool unpins, Link::OnFrame on_reply) {
  pinned_->send(wire_form(request),
                [self = shared_from_this(), unpins, on_reply = std::move(on_reply)](std::string_view reply) {
                  if (unpins) self->pinned_.reset();
                  on_reply(self->redirect_in(reply, self->pinned_host_) ? kNotOneSlot : reply);
                });
}

std::optional<redis::Redirect> ClusterRelay::redirect_in(std::string_view reply, const redis::Host& from) const {
  return is_error(reply) ? desk_.upstreams.primaries().redirect_in(trim(reply.substr(1)), from) : std::nullopt;
}

const std::shared_ptr<Link>& ClusterRelay::own_link(const redis::Host& host) {
  return own_.to(host, [&] {
    std::shared_ptr<Link> link = client_.open_link(host);
    link->on_lost = [weak = weak_from_this(), lost = link.get()] {
      const std::shared_ptr<ClusterRelay> self = weak.lock();
      if (self && !self->closed_ && (self->finishing_ || self->pinned_.get() == lost)) self->client_.on_state_lost();
    };
    return link;
  });
}

void ClusterRelay::finish() {
  finishing_ = true;
  own_.for_each([](Link& link) { link.finish(); });
}

void ClusterRelay::login_changed() {
  own_.for_each([](Link& link) { link.give_up("the client is done with it"); });
}

void ClusterRelay::close() {
  closed_ = true;
  login_changed();
  own_.clear();
  pinned_.reset();
}

}  // namespace freshet::gateway
