#pragma once

#include <map>
#include <memory>
#include <set>

#include "redis/client/layout.h"
#include "redis/client/server_pool.h"

namespace freshet::redis {

/// A cluster's primaries that have no slots. They have no watermark, but can hold keys of a slot that they import.
class SlotlessPrimaries {
 public:
  explicit SlotlessPrimaries(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  /// Takes what a node has said of them.
  void hear_of(const std::set<Host>& hosts);

  /// Asks those that are due. One that does not answer keeps what it said last, and is left alone for a while.
  void survey();

  model::SlotSet importing() const;

 private:
  struct Primary {
    std::unique_ptr<ServerPool> pool;
    model::SlotSet importing;
    Instant due{};
  };

  Endpoint endpoint_;
  std::map<Host, Primary> known_;
};

}  // namespace freshet::redis
