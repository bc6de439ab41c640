#include "redis/tracking/near_link.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/guard.h"
#include "redis/client/topology.h"
#include "redis/store/commands.h"
#include "redis/store/look.h"

namespace freshet::redis {
namespace {

/// Which of a key's two names exist, as the reply to EXISTS KEY GUARD GUARD. Only those are tracked. An invalidation
/// removes both, and a write to a key that has no guard changes the key.
enum class Names : std::int64_t { none, key, guard, both };

/// Whether `reply` is an error that says nothing of other keys.
bool is_of_one_key(const Reply& reply) {
  return is_about_slot(reply) || reply.text.starts_with("WRONGTYPE") ||
         (reply.text.starts_with("NOPERM") && reply.text.find("to access") != std::string::npos);
}

std::vector<Reply> run_for_keys(Connection& connection, const Pipeline& pipeline) {
  std::vector<Reply> replies = connection.exchange(pipeline, now() + connection.timeout());
  for (const Reply& reply : replies) {
    if (!is_of_one_key(reply)) connection.require_success(reply);
  }
  return replies;
}

std::vector<Names> find_names(Connection& connection, std::span<const model::HotKey> keys) {
  if (keys.empty()) return {};
  Pipeline pipeline;
  for (const model::HotKey& hot : keys) {
    const std::string guard = model::guard_key(hot.key);
    TrackingConnection::add_untracked(pipeline);
    pipeline.add({"EXISTS", hot.key, guard, guard});
  }
  const std::vector<Reply> replies = run_for_keys(connection, pipeline);
  std::vector<Names> names;
  for (std::size_t at = 1; at < replies.size(); at += 2) names.push_back(static_cast<Names>(replies[at].integer));
  return names;
}

/// The name that holds what is cached is read first, so it is announced if the other's reply is of a later value.
void add_fetch(Pipeline& pipeline, const model::HotKey& hot, Names names) {
  if (names == Names::none) return;
  const std::string guard = model::guard_key(hot.key);
  const bool has_row = names != Names::guard;
  const std::string& holder = has_row ? hot.key : guard;
  pipeline.add({has_row && hot.is_hash ? "HGETALL" : "GET", holder}).add({"PTTL", holder});
  if (names == Names::both) {
    pipeline.add({"GET", guard});
    return;
  }
  TrackingConnection::add_untracked(pipeline);
  pipeline.add({"EXISTS", has_row ? guard : hot.key});
}

model::Fetched read_fetch(std::span<Reply> replies, Names names) {
  constexpr std::int64_t kNoEnd = -1;
  if (replies.empty() || std::ranges::count(replies, Reply::Type::error, &Reply::type) > 0) return {};
  const std::int64_t ttl = replies[1].integer;
  Reply& other = replies.back();
  if (ttl < kNoEnd || other.integer != 0) return {};
  model::Seen seen = names == Names::guard ? model::Seen::of(std::nullopt, std::move(replies.front().text))
                                           : model::Seen::of(take_value(replies.front()), std::move(other.text));
  if (names != Names::guard && !seen.value) return {};
  return {std::move(seen), ttl == kNoEnd ? std::nullopt : std::optional(Millis(ttl))};
}

}  // namespace

NearLink::NearLink(Endpoint endpoint, Host host, std::string_view name, Duration timeout)
    : endpoint_(std::move(endpoint)),
      name_(name),
      node_{.host = std::move(host)},
      tracking_(endpoint_.at(node_.host), timeout) {}

void NearLink::find_node() {
  if (!endpoint_.topology) return;
  const std::shared_ptr<const Layout> layout = endpoint_.topology->layout(now());
  const auto node = std::ranges::find(layout->nodes, node_.host, &Node::host);
  if (node == layout->nodes.end())
    throw ConnectionError(fmt::format("Redis at {} is no longer a primary.", node_.host.text()));
  node_ = *node;
}

NearLink::Round NearLink::fetch(std::span<const model::HotKey> keys) {
  find_node();
  Connection& connection = tracking_.connection();
  const std::vector<Names> names = find_names(connection, keys);
  Pipeline pipeline;
  std::vector<std::size_t> starts{0};
  for (std::size_t index = 0; index < keys.size(); ++index) {
    add_fetch(pipeline, keys[index], names[index]);
    starts.push_back(pipeline.commands());
  }
  pipeline.add({"GET", watermark_key(name_, node_)}).add({"TIME"}).add({"HELLO", "3"});
  std::vector<Reply> replies = run_for_keys(connection, pipeline);
  // A proxy can keep the connection up while it moves to another server, which tracks nothing.
  if (replies.back() != tracking_.greeting())
    throw ConnectionError(fmt::format("Redis at {} is another server now, or has another role.", node_.host.text()));

  Round round;
  for (std::size_t index = 0; index < keys.size(); ++index)
    round.keys.push_back(read_fetch({&replies[starts[index]], &replies[starts[index + 1]]}, names[index]));
  Reply& mark = replies[starts.back()];
  const bool has_strayed = is_about_slot(mark);
  if (!has_strayed) connection.require_success(mark);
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
    // It may be that of an earlier home.
    if (model::is_own_key(name) && name.ends_with(":watermark") && !model::guarded_key(name)) {
      notices.of_watermark = true;
    } else {
      const std::optional<std::string_view> guarded = model::guarded_key(name);
      notices.keys.push_back(guarded ? std::string(*guarded) : std::move(name));
    }
  }
  return notices;
}

std::string NearLink::read_manifest() {
  return tracking_.connection().run_in_cluster(Pipeline().add({"GET", manifest_key(name_, node_)})).front().text;
}

void NearLink::await(Instant deadline, const net::Descriptor& bell) {
  tracking_.connection().await_pushes(deadline, bell);
  tracking_.connection().receive_pushes();
}

}  // namespace freshet::redis
