#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "base/unshared.h"
#include "redis/client/destination.h"
#include "redis/client/topology.h"

namespace freshet::gateway {

/// Where the primaries are, be it one or many. No call waits. Until the sentinels or a cluster have answered, there is
/// one primary with no name. Only for the loop's thread.
class Primaries {
 public:
  explicit Primaries(redis::Endpoint endpoint)
      : endpoint_(std::move(endpoint)),
        layout_(endpoint_.topology ? std::make_shared<const redis::Layout>(redis::Layout{.nodes = {redis::Node()}})
                                   : redis::known_layout(endpoint_)) {}

  const redis::Endpoint& endpoint() const { return endpoint_; }
  bool is_cluster() const { return endpoint_.is_cluster(); }

  std::shared_ptr<const redis::Layout> layout() const {
    if (endpoint_.topology && (version_ == 0 || version_ != endpoint_.topology->version())) renew();
    return layout_;
  }

  void doubt() const {
    if (endpoint_.topology) endpoint_.topology->doubt();
  }

  /// See Destination::follow(). Outside a cluster nothing is redirected.
  redis::Destination::Next follow(redis::Destination& destination, std::string_view error) const {
    return is_cluster() ? destination.follow(error, *endpoint_.topology) : redis::Destination::Next::deliver;
  }

 private:
  void renew() const {
    version_ = endpoint_.topology->version();
    if (const std::shared_ptr<const redis::Layout> known = endpoint_.topology->known_layout())
      layout_ = unshared(known);
  }

  redis::Endpoint endpoint_;
  mutable std::shared_ptr<const redis::Layout> layout_;
  mutable std::uint64_t version_ = 0;
};

}  // namespace freshet::gateway
