#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "model/store/fill_store.h"
#include "redis/client/client.h"
#include "redis/store/look.h"
#include "redis/tracking/waker.h"

namespace freshet::redis {

/// A cluster, as readers need it. A call takes one round trip, to all of its keys' nodes at once. While a slot moves,
/// a key and its guard may be on two nodes, so its keys are neither found nor leased.
class ClusterFillStore final : public model::FillStore {
 public:
  /// `name` is the follower's. It connects when it is first used.
  ClusterFillStore(Endpoint endpoint, std::string_view name, Duration timeout, ValueType type);

  model::Look look(Keys keys, bool with_watermark) override;
  model::Claims lease(Keys keys, std::string_view lease, Millis window, std::optional<Micros> outdated) override;
  std::size_t fill(std::span<const model::Fill> fills, std::string_view lease) override;
  void release(Keys keys, std::string_view lease) override;
  bool await(const model::Awaited& awaited, Duration patience) override { return waker_.await(awaited, patience); }
  void invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) override;
  std::string read_manifest() override;

 private:
  class Watermarks;

  Client client_;
  Waker waker_;
  std::string name_;
  ValueType type_;
  std::atomic<std::size_t> next_manifest_ = 0;
};

}  // namespace freshet::redis
