#pragma once

#include <memory>
#include <string>

#include "model/store/store.h"
#include "redis/client/connection.h"
#include "redis/store/checkpointer.h"
#include "redis/store/commands.h"

namespace freshet::redis {

/// A single server, or the primary that the sentinels name.
class Store final : public model::Store {
 public:
  /// Throws ConnectionError.
  Store(const Endpoint& endpoint, std::string_view name, Duration timeout = std::chrono::seconds(5));

  std::string read_watermark() override;
  model::Checkpoint read_checkpoint() override;
  bool replace_checkpoint(std::string_view expected, const model::Checkpoint& next) override;
  void invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) override;
  void begin_invalidating(std::span<const std::string> keys, const model::Position& begun) override;
  model::ScanPage scan(std::uint64_t cursor, std::string_view glob, std::size_t count) override;
  void record_changes(std::string_view entry, Millis keep) override;
  Micros time() override;
  std::string server() const override { return checkpointer_.server(); }
  std::unique_ptr<model::KeyTracker> track(const std::set<std::string>& prefixes) override;

  Connection& connection();

 private:
  void send_all_but_last(std::span<const std::string> keys, const std::optional<model::Position>& begun);
  void finish_invalidating();

  std::shared_ptr<Topology> sentinels_;
  Connection connection_;
  Checkpointer checkpointer_;
  Pipeline under_way_;
  Pipeline records_;
};

/// A Store or a ClusterStore. Throws ConnectionError.
std::unique_ptr<model::Store> open_store(const Endpoint& endpoint, std::string_view name,
                                         Duration timeout = std::chrono::seconds(5));

/// As open_store(), but it does without the shards of a cluster that are down.
std::unique_ptr<model::Store> open_live_store(const Endpoint& endpoint, std::string_view name);

/// Removes the watermarks and manifests of the follower called `name`. Returns whether there were any. Throws Error.
bool remove_checkpoints(const Endpoint& endpoint, std::string_view name);

}  // namespace freshet::redis
