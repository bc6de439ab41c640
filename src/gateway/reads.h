#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gateway/caller.h"
#include "gateway/hits.h"
#include "gateway/plan.h"
#include "gateway/services.h"
#include "gateway/stamps.h"
#include "gateway/upstreams.h"
#include "gateway/workers.h"

namespace freshet::gateway {

/// Serves the requests that read rules' keys. A hit that the watermark vouches for never leaves the loop's thread; one
/// that takes a barrier or a wait goes to the `lookers`; only loads go to the `loaders`, so no query delays a hit.
class Reads {
 public:
  Reads(const Services& services, EventLoop& loop, Upstreams& upstreams, Workers& lookers, Workers& loaders);

  void serve(Call call, Plan plan);

  struct Screened {
    rules::Match match;
    protocol::Level level;
  };
  /// `error` is a reply, or empty. `hidden` are the keys whose values are too old.
  using OnScreened = std::function<void(std::string_view error, std::span<const std::string> hidden)>;

  /// For a read of cache-aside keys of any type, which Redis is then to run: it judges each key, and opens its miss
  /// unless it has a value that will do. The keys must be distinct, and the caller's user must have the right.
  void screen(std::shared_ptr<Caller> caller, std::vector<Screened> keys, OnScreened then);

  Hits& hits() { return hits_; }

 private:
  class Read;

  void look(Call call, Plan plan);

  const Services& services_;
  Upstreams& upstreams_;
  Workers& lookers_;
  Workers& loaders_;
  Stamps stamps_;
  Hits hits_;
  redis::BacklogKeys backlog_;
  redis::Pipeline pipeline_;  ///< Kept between requests, to save allocations.
};

}  // namespace freshet::gateway
