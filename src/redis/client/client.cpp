#include "redis/client/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <thread>
#include <utility>

#include "redis/client/destination.h"

namespace freshet::redis {

/// One node's part of a pipeline.
struct Client::Share {
  std::shared_ptr<ServerPool> pool;
  Pipeline commands;
  std::vector<Reply> replies;
  std::size_t taken = 0;
  std::exception_ptr failure;
};

Client::Client(Endpoint endpoint, Duration timeout)
    : endpoint_(std::move(endpoint)),
      timeout_(timeout),
      only_(endpoint_.topology ? nullptr : std::make_unique<ServerPool>(endpoint_, timeout)) {}

void Client::doubt() const {
  endpoint_.topology->doubt();
}

std::shared_ptr<const Layout> Client::layout() {
  std::shared_ptr<const Layout> known = endpoint_.topology->layout(now() + timeout_);
  const std::lock_guard lock(mutex_);
  if (known == pooled_for_) return known;
  std::erase_if(pools_, [&known](const auto& entry) { return !known->has(entry.first); });
  pooled_for_ = known;
  return known;
}

std::shared_ptr<ServerPool> Client::pool_of(const Host& host) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<ServerPool>& pool = pools_[host];
  if (!pool) pool = std::make_shared<ServerPool>(endpoint_.at(host), timeout_);
  return pool;
}

std::vector<Reply> Client::run(const Pipeline& pipeline, IfDown if_down) {
  if (only_) {
    if (if_down == IfDown::give_up) only_->require_up();
    return only_->use([&pipeline](Connection& connection) { return connection.run(pipeline); });
  }
  for (const Instant deadline = now() + timeout_;; std::this_thread::sleep_for(Millis(5))) {
    Routed routed = route(*layout(), pipeline, if_down);
    if (std::ranges::none_of(routed.replies, is_about_slot)) return std::move(routed.replies);
    if (now() >= deadline) {
      throw CommandError(
          fmt::format("a slot of Redis at {} is still moving. Finish its migration.", endpoint_.address()));
    }
  }
}

Client::Routed Client::route(const Layout& layout, const Pipeline& pipeline, IfDown if_down) {
  const std::vector<RoutedCommand> commands = route_commands(pipeline);
  std::vector<std::size_t> nodes;
  nodes.reserve(commands.size());
  for (const RoutedCommand& command : commands) nodes.push_back(layout.owner(command.slot));
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  std::vector<Share> shares(nodes.size());
  const auto share_of = [&](std::size_t node) -> Share& {
    return shares[static_cast<std::size_t>(std::ranges::lower_bound(nodes, node) - nodes.begin())];
  };
  for (const RoutedCommand& command : commands)
    share_of(layout.owner(command.slot)).commands.add_encoded(command.bytes);

  try {
    for (const std::size_t node : nodes) {
      share_of(node).pool = pool_of(layout.nodes[node].host);
      if (if_down == IfDown::give_up) share_of(node).pool->require_up();
    }
    exchange_all(shares);
    Routed routed;
    routed.replies.reserve(commands.size());
    for (const RoutedCommand& command : commands) {
      const std::size_t node = layout.owner(command.slot);
      Share& share = share_of(node);
      if (share.failure) std::rethrow_exception(share.failure);
      Reply& reply = share.replies[share.taken++];
      routed.strayed.push_back(is_about_slot(reply));
      routed.replies.push_back(routed.strayed.back() ? follow(command, layout.nodes[node].host, std::move(reply))
                                                     : std::move(reply));
    }
    return routed;
  } catch (const Error&) {
    doubt();
    throw;
  }
}

// Each connection is held, with its commands on their way, while the later nodes have their turn.
void Client::exchange_all(std::span<Share> shares) {
  if (shares.empty()) return;
  Share& share = shares.front();
  std::span<Share> later = shares.subspan(1);
  try {
    share.replies = share.pool->use([&](Connection& connection) {
      connection.start(share.commands);
      exchange_all(std::exchange(later, {}));
      return connection.run_in_cluster(share.commands);
    });
  } catch (const Error&) {
    share.failure = std::current_exception();
  }
  exchange_all(later);
}

Reply Client::follow(const RoutedCommand& command, const Host& owner, Reply reply) {
  reply = chase(command.bytes, owner, std::move(reply));
  const std::vector<std::string_view> arguments = command.arguments();
  if (!is_about_slot(reply) || arguments.front() != "UNLINK" || arguments.size() == 2) return reply;

  // A guard must be gone, wherever it is, before its key goes: a fill could land between the two.
  Reply removed{.type = Reply::Type::integer};
  for (const std::string_view key : std::span(arguments).subspan(1)) {
    const Pipeline one = Pipeline().add({"UNLINK", key});
    reply = chase(one.bytes(), owner, send_to(owner, one));
    if (is_about_slot(reply)) return reply;
    removed.integer += reply.integer;
  }
  return removed;
}

Reply Client::chase(std::string_view command, const Host& from, Reply reply) {
  for (Destination to(from); reply.type == Reply::Type::error; reply = send_to(to.host(), to.wrap(command))) {
    const Destination::Next next = to.follow(reply.text, *endpoint_.topology);
    if (next == Destination::Next::unsettled) reply.text = Destination::kUnsettled;
    if (next != Destination::Next::resend) break;
  }
  return reply;
}

Reply Client::send_to(const Host& host, const Pipeline& pipeline) {
  return pool_of(host)->use(
      [&](Connection& connection) { return std::move(connection.run_in_cluster(pipeline).back()); });
}

}  // namespace freshet::redis
