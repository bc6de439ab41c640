#pragma once

#include <memory>
#include <string>

#include "model/store/fill_store.h"
#include "redis/client/client.h"
#include "redis/store/look.h"
#include "redis/tracking/waker.h"

namespace freshet::redis {

/// A single server, or the primary that the sentinels name.
class FillStore final : public model::FillStore {
 public:
  /// `name` is the follower's. It connects when it is first used.
  FillStore(Endpoint endpoint, std::string_view name, Duration timeout, ValueType type = ValueType::string);

  model::Look look(Keys keys, bool with_watermark) override;
  model::Claims lease(Keys keys, std::string_view lease, Millis window, std::optional<Micros> outdated) override;
  std::size_t fill(std::span<const model::Fill> fills, std::string_view lease) override;
  void release(Keys keys, std::string_view lease) override;
  bool await(const model::Awaited& awaited, Duration patience) override { return waker_.await(awaited, patience); }
  void invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) override;
  std::string read_manifest() override;

 private:
  Client client_;
  Waker waker_;
  ValueType type_;
  std::string watermark_key_;
  std::string manifest_key_;
};

/// A FillStore or a ClusterFillStore.
std::unique_ptr<model::FillStore> open_fill_store(Endpoint endpoint, std::string_view name, Duration timeout,
                                                  ValueType type = ValueType::string);

}  // namespace freshet::redis
