#pragma once

#include "model/store/stamp_store.h"
#include "redis/client/client.h"

namespace freshet::redis {

/// On one server, or on a cluster. It connects when it is first used.
class StampStore final : public model::StampStore {
 public:
  StampStore(Endpoint endpoint, Duration timeout) : client_(std::move(endpoint), timeout) {}

  std::vector<std::string> take(std::span<const std::string> stamps, Millis life) override;

 private:
  Client client_;
};

}  // namespace freshet::redis
