#include "gateway/upstream/connection_group.h"

#include <algorithm>
#include <vector>

#include "gateway/commands/replies.h"
#include "redis/client/routing.h"

namespace freshet::gateway {

struct ConnectionGroup::Asking {
  redis::Pipeline pipeline;
  std::vector<redis::RoutedCommand> commands;
  std::vector<redis::Reply> replies;
  std::size_t missing = 0;
  Redirects redirects = Redirects::follow;
  UpstreamConnection::OnReplies on_replies;
};

void ConnectionGroup::ask(const redis::Pipeline& commands, UpstreamConnection::OnReplies on_replies) {
  ask(*primaries_.layout(), commands, Redirects::follow, std::move(on_replies));
}

void ConnectionGroup::ask(const redis::Layout& layout, const redis::Pipeline& commands, Redirects redirects,
                          UpstreamConnection::OnReplies on_replies) {
  if (layout.owners.empty()) return to(layout.nodes.front().host)->ask(commands, std::move(on_replies));

  const auto asking = std::make_shared<Asking>(Asking{.pipeline = commands,
                                                      .missing = commands.commands(),
                                                      .redirects = redirects,
                                                      .on_replies = std::move(on_replies)});
  asking->commands = redis::route_commands(asking->pipeline);
  asking->replies.resize(asking->missing);
  std::map<std::size_t, std::pair<redis::Pipeline, std::vector<std::size_t>>> shares;
  for (std::size_t place = 0; place < asking->commands.size(); ++place) {
    auto& [share, places] = shares[layout.owner(asking->commands[place].slot)];
    share.add_encoded(asking->commands[place].bytes);
    places.push_back(place);
  }
  for (auto& [node, share] : shares) {
    const redis::Host& host = layout.nodes[node].host;
    to(host)->ask(share.first, [this, asking, host, places = std::move(share.second)](std::span<redis::Reply> replies) {
      for (std::size_t index = 0; index < places.size(); ++index)
        take(asking, places[index], redis::Destination(host), std::move(replies[index]));
    });
  }
}

void ConnectionGroup::take(const std::shared_ptr<Asking>& asking, std::size_t place, redis::Destination destination,
                           redis::Reply reply) {
  using enum redis::Destination::Next;
  const auto next = is_about_slot(reply) ? primaries_.follow(destination, reply.text) : deliver;
  if (next == resend && asking->redirects == Redirects::follow) {
    return to(destination.host())
        ->ask(destination.wrap(asking->commands[place].bytes),
              [this, asking, place, destination](std::span<redis::Reply> replies) {
                take(asking, place, destination, std::move(replies.back()));
              });
  }
  if (next == unsettled) reply.text = redis::Destination::kUnsettled;
  asking->replies[place] = std::move(reply);
  if (--asking->missing == 0) asking->on_replies(asking->replies);
}

void ConnectionGroup::watch(Duration patience) {
  const std::shared_ptr<const redis::Layout> layout = primaries_.layout();
  for (const auto& [host, link] : links_) {
    link->watch(layout->has(host) ? patience : Millis(500));
    if (link->overdue()) primaries_.doubt();
  }
  std::erase_if(links_, [&layout](const auto& entry) { return entry.second->idle() && !layout->has(entry.first); });
}

bool ConnectionGroup::idle() const {
  return std::ranges::all_of(links_, [](const auto& entry) { return entry.second->idle(); });
}

std::string first_other_error(std::span<const redis::Reply> replies) {
  for (const redis::Reply& reply : replies) {
    if (reply.type == redis::Reply::Type::error && !is_about_slot(reply)) return error_reply(reply.text);
  }
  return {};
}

}  // namespace freshet::gateway
