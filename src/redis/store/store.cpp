#include "redis/store/store.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "redis/client/topology.h"
#include "redis/cluster/cluster_store.h"
#include "redis/store/commands.h"
#include "redis/store/tracker.h"

namespace freshet::redis {

Store::Store(const Endpoint& endpoint, std::string_view name, Duration timeout)
    : sentinels_(endpoint.topology),
      connection_(endpoint, timeout),
      checkpointer_(connection_, watermark_key(name), manifest_key(name)) {}

std::string Store::read_watermark() {
  finish_invalidating();
  return connection_.call({"GET", checkpointer_.watermark_key()}).text;
}

model::Checkpoint Store::read_checkpoint() {
  finish_invalidating();
  return checkpointer_.read();
}

bool Store::replace_checkpoint(std::string_view expected, const model::Checkpoint& next) {
  finish_invalidating();
  Pipeline pipeline;
  checkpointer_.add_replace(pipeline, expected, next);
  return connection_.run(pipeline).front().integer == 1 || checkpointer_.restore(expected, next);
}

void Store::invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) {
  send_all_but_last(keys, begun);
  finish_invalidating();
}

void Store::begin_invalidating(std::span<const std::string> keys, const model::Position& begun) {
  send_all_but_last(keys, begun);
  // What is unsent would wait for whatever the caller does next.
  if (under_way_.commands() > 0 && !connection_.start(under_way_)) finish_invalidating();
}

void Store::send_all_but_last(std::span<const std::string> keys, const std::optional<model::Position>& begun) {
  Pipeline records = std::exchange(records_, {});
  finish_invalidating();
  under_way_ = invalidate_all_but_last(connection_, std::move(records), checkpointer_.watermark_key(), keys, begun);
}

// It goes in one trip with the deletes that follow.
void Store::record_changes(std::string_view entry, Millis keep) {
  add_record_changes(records_, checkpointer_.watermark_key(), entry, keep);
}

Connection& Store::connection() {
  finish_invalidating();
  return connection_;
}

void Store::finish_invalidating() {
  if (under_way_.commands() > 0) connection_.run(std::exchange(under_way_, {}));
  if (records_.commands() > 0) connection_.run(std::exchange(records_, {}));
}

model::ScanPage Store::scan(std::uint64_t cursor, std::string_view glob, std::size_t count) {
  finish_invalidating();
  Pipeline pipeline;
  add_scan(pipeline, cursor, glob, count);
  model::ScanPage page = scan_page_in(connection_.run(pipeline).front());
  page.progress = page.cursor == 0 ? 1 : model::scanned_fraction(page.cursor);
  return page;
}

std::unique_ptr<model::KeyTracker> Store::track(const std::set<std::string>& prefixes) {
  const auto exists = [this](std::span<const std::string> keys) {
    Pipeline pipeline;
    for (const std::string& key : keys) Tracker::add_exists(pipeline, key);
    return connection().run(pipeline);
  };
  return std::make_unique<Tracker>(Tracker::Host{{&connection()}, [this] { finish_invalidating(); }, exists}, prefixes);
}

Micros Store::time() {
  finish_invalidating();
  // The old primary may go on taking deletes, and its watermark must not go on looking fresh.
  const Endpoint& server = connection_.endpoint();
  if (sentinels_ && !sentinels_->layout(now())->has({server.host, server.port})) {
    throw ConnectionError(fmt::format("the sentinels have replaced the primary at {}.", server.address()));
  }
  return time_in(connection_.call({"TIME"}));
}

std::unique_ptr<model::Store> open_store(const Endpoint& endpoint, std::string_view name, Duration timeout) {
  if (endpoint.is_cluster()) return std::make_unique<ClusterStore>(endpoint, name, timeout);
  return std::make_unique<Store>(endpoint, name, timeout);
}

std::unique_ptr<model::Store> open_live_store(const Endpoint& endpoint, std::string_view name) {
  // The other shards' deletes wait this long for one that hangs.
  constexpr Duration kShardTimeout = std::chrono::seconds(2);
  if (endpoint.is_cluster()) return std::make_unique<ClusterStore>(endpoint, name, kShardTimeout, Attendance::any);
  return open_store(endpoint, name);
}

bool remove_checkpoints(const Endpoint& endpoint, std::string_view name) {
  Pipeline pipeline;
  const auto remove = [&pipeline](const std::string& watermark, const std::string& manifest) {
    pipeline.add({"UNLINK", watermark, manifest, changes_key(watermark)});
  };
  if (!endpoint.is_cluster()) remove(watermark_key(name), manifest_key(name));
  // Any slot may have been a home, and have taken a checkpoint along when it moved.
  for (std::uint16_t slot = 0; endpoint.is_cluster() && slot < model::kSlots; ++slot) {
    remove(watermark_key(name, slot), manifest_key(name, slot));
  }
  const std::vector<Reply> replies = Client(endpoint, std::chrono::seconds(5)).run(pipeline);
  return std::ranges::any_of(replies, [](const Reply& reply) { return reply.integer > 0; });
}

}  // namespace freshet::redis
