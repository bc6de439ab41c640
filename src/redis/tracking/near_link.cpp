#include "redis/tracking/near_link.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/guard.h"
#include "redis/client/topology.h"
#include "redis/store/commands.h"
#include "redis/store/look.h"

namespace freshet::redis {
namespace {

constexpr std::size_t kCommandsInAFetch = 4;

/// Only the name that holds what is cached is tracked: the key, or for "no such row" its guard. An invalidation removes
/// both. That name is read first, so it is announced if the other's reply is of a later value.
void add_fetch(Pipeline& pipeline, const model::HotKey& hot) {
  const std::string guard = model::guard_key(hot.key);
  const std::string& holder = hot.has_row ? hot.key : guard;
  pipeline.add({hot.has_row && hot.is_hash ? "HGETALL" : "GET", holder}).add({"PTTL", holder});
  TrackingConnection::add_untracked(pipeline);
  hot.has_row ? pipeline.add({"GET", guard}) : pipeline.add({"EXISTS", hot.key});
}

model::Fetched read_fetch(std::span<Reply> replies, const model::HotKey& hot) {
  constexpr std::int64_t kNoEnd = -1;
  Reply& holder = replies[0];
  Reply& other = replies[3];
  const std::int64_t ttl = replies[1].integer;
  if (std::ranges::count(replies, Reply::Type::error, &Reply::type) > 0 || ttl < kNoEnd) return {};
  model::Seen seen = hot.has_row ? model::Seen::of(take_value(holder), std::move(other.text))
                                 : model::Seen::of(std::nullopt, std::move(holder.text));
  if (hot.has_row ? !seen.value : other.integer != 0) return {};
  return {std::move(seen), ttl == kNoEnd ? std::nullopt : std::optional(Millis(ttl))};
}

}  // namespace

NearLink::NearLink(Endpoint endpoint, Host host, std::string_view name, Duration timeout)
    : endpoint_(std::move(endpoint)),
      name_(name),
      node_{.host = std::move(host)},
      tracking_(endpoint_.at(node_.host), timeout) {}

void NearLink::find_node() {
  if (endpoint_.topology) {
    const std::shared_ptr<const Layout> layout = endpoint_.topology->layout(now());
    const auto node = std::ranges::find(layout->nodes, node_.host, &Node::host);
    if (node == layout->nodes.end())
      throw ConnectionError(fmt::format("Redis at {} is no longer a primary.", node_.host.text()));
    node_ = *node;
  }
  watermark_key_ = endpoint_.is_cluster() ? watermark_key(name_, node_.home) : watermark_key(name_);
}

NearLink::Round NearLink::fetch(std::span<const model::HotKey> keys) {
  find_node();
  Pipeline pipeline;
  for (const model::HotKey& hot : keys) add_fetch(pipeline, hot);
  pipeline.add({"GET", watermark_key_}).add({"TIME"}).add({"HELLO", "3"});
  Connection& connection = tracking_.connection();
  std::vector<Reply> replies = connection.exchange(pipeline, now() + connection.timeout());
  for (const Reply& reply : replies) {
    if (!is_about_slot(reply) && !reply.text.starts_with("WRONGTYPE")) connection.require_success(reply);
  }
  // A proxy can keep the connection up while it moves to another server, which tracks nothing.
  if (replies.back() != tracking_.greeting())
    throw ConnectionError(fmt::format("Redis at {} is another server now, or has another role.", node_.host.text()));

  Round round;
  for (std::size_t index = 0; index < keys.size(); ++index)
    round.keys.push_back(
        read_fetch(std::span(replies).subspan(index * kCommandsInAFetch, kCommandsInAFetch), keys[index]));
  Reply& mark = replies[keys.size() * kCommandsInAFetch];
  const bool has_strayed = is_about_slot(mark);
  round.reading = {mark.type == Reply::Type::bulk ? std::move(mark.text) : "", time_in(replies[replies.size() - 2]),
                   node_.id};
  if (endpoint_.is_cluster())
    endpoint_.topology->note_watermark(node_.id, node_.home, round.reading.watermark, has_strayed);
  return round;
}

model::Notices NearLink::take_notices() {
  TrackingConnection::Changes changes = tracking_.take_changes();
  model::Notices notices{.of_all = changes.is_flush};
  for (std::string& name : changes.names) {
    if (name == watermark_key_) {
      notices.of_watermark = true;
    } else {
      const std::optional<std::string_view> guarded = model::guarded_key(name);
      notices.keys.push_back(guarded ? std::string(*guarded) : std::move(name));
    }
  }
  return notices;
}

std::string NearLink::read_manifest() {
  const std::string key = endpoint_.is_cluster() ? manifest_key(name_, node_.home) : manifest_key(name_);
  return tracking_.connection().run_in_cluster(Pipeline().add({"GET", key})).front().text;
}

void NearLink::await(Instant deadline, const net::Descriptor& bell) {
  tracking_.connection().await_pushes(deadline, bell);
  tracking_.connection().receive_pushes();
}

}  // namespace freshet::redis
