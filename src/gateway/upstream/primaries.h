#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "redis/client/destination.h"

namespace freshet::gateway {

/// Where the primaries are, be it one or many. No call waits: the topology, if there is one, must have answered once.
class Primaries {
 public:
  explicit Primaries(redis::Endpoint endpoint)
      : endpoint_(std::move(endpoint)),
        only_(std::make_shared<const redis::Layout>(
            redis::Layout{.nodes = {{.host = {endpoint_.host, endpoint_.port}}}})) {}

  const redis::Endpoint& endpoint() const { return endpoint_; }
  bool is_cluster() const { return endpoint_.is_cluster(); }

  std::shared_ptr<const redis::Layout> layout() const {
    return endpoint_.topology ? endpoint_.topology->layout(Instant()) : only_;
  }

  /// They take turns.
  redis::Host any() {
    const std::shared_ptr<const redis::Layout> known = layout();
    return known->nodes[turn_++ % known->nodes.size()].host;
  }

  void doubt() const {
    if (endpoint_.topology) endpoint_.topology->doubt();
  }

  /// See Destination::follow(). Outside a cluster nothing is redirected.
  redis::Destination::Next follow(redis::Destination& destination, std::string_view error) const {
    return is_cluster() ? destination.follow(error, *endpoint_.topology) : redis::Destination::Next::deliver;
  }

 private:
  redis::Endpoint endpoint_;
  std::shared_ptr<const redis::Layout> only_;
  std::size_t turn_ = 0;
};

}  // namespace freshet::gateway
