#pragma once

#include <cstdint>
#include <memory>

#include "cache/router_cache.h"

namespace freshet::gateway {

/// One loop's own copy of the present Router. Only for the loop's thread.
class LoopRoutes {
 public:
  explicit LoopRoutes(const cache::RouterCache& shared) : shared_(shared) {}

  /// The reference is valid until the next call.
  const std::shared_ptr<const rules::Router>& router() {
    if (const std::uint64_t version = shared_.version(); version != version_) {
      router_ = std::make_shared<const rules::Router>(shared_.router()->unshared());
      version_ = version;
    }
    return router_;
  }

 private:
  const cache::RouterCache& shared_;
  std::uint64_t version_ = 0;
  std::shared_ptr<const rules::Router> router_;
};

}  // namespace freshet::gateway
