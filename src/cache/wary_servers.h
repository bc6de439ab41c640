#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "db/load_servers.h"

namespace freshet::cache {

/// A write's barrier is what keeps a lagging replica from filling its keys with the old row. After a barrier has
/// failed, this loads from the primary until a later one succeeds, and then only from replicas that have reached that.
/// Thread-safe.
class WaryServers final : public db::LoadServers {
 public:
  explicit WaryServers(std::unique_ptr<db::LoadServers> servers) : servers_(std::move(servers)) {}

  model::Position barrier() override;
  db::Loaded load(const db::LoadQuery& query) override;

 private:
  /// Takes a barrier if one is owed, but at most once a second, since a load waits for it.
  void make_up();

  std::unique_ptr<db::LoadServers> servers_;
  std::mutex mutex_;
  std::uint64_t failures_ = 0;
  std::uint64_t covered_ = 0;  ///< How many of those came before `floor_` was asked for.
  std::optional<model::Position> floor_;
  Instant next_try_{};
};

}  // namespace freshet::cache
