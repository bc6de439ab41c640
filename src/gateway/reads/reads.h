#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/lossy_set.h"
#include "gateway/auth/remembered_rights.h"
#include "gateway/commands/plan.h"
#include "gateway/io/workers.h"
#include "gateway/reads/get_batcher.h"
#include "gateway/reads/outage_loads.h"
#include "gateway/reads/watermark_fetcher.h"
#include "gateway/services.h"
#include "gateway/session/caller.h"
#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {

/// Serves the requests that read rules' keys. A hit that the watermark vouches for never leaves the loop's thread; one
/// that takes a barrier or a wait goes to the `lookers`; only loads go to the `loaders`, so no query delays a hit.
class Reads {
 public:
  struct Threads {
    Workers& lookers;
    Workers& loaders;
    Workers& outage_loaders;  ///< The others may all be waiting for a Redis that has frozen.
    OutageLoads::Flights& flights;
  };

  Reads(const Services& services, EventLoop& loop, Upstreams& upstreams, RememberedRights& rights, Threads threads);

  void serve(Call call, RequestPlan plan);

  /// Whether the database alone can answer the request, and the user is known to have the right.
  bool can_do_without_redis(const Login& login, const RequestPlan& plan) const;
  /// For such a request. serve() comes to the same once it finds that the keys' Redis is down.
  void serve_without_redis(Call call, RequestPlan plan);

  struct Screened {
    rules::Match match;
    model::Level level;
  };
  /// `error` is a reply, or empty. `hidden` are the keys whose values are too old.
  using OnScreened = std::function<void(std::string_view error, std::span<const std::string> hidden)>;

  /// For a read of cache-aside keys of any type, which Redis is then to run: it judges each key, and opens its miss
  /// unless it has a value that will do. The keys must be distinct, and the caller's user must have the right.
  void screen(std::shared_ptr<Caller> caller, std::vector<Screened> keys, OnScreened then);

  GetBatcher& batcher() { return batcher_; }

 private:
  class Request;

  /// See GetBatcher::Otherwise.
  void begin(Call call, RequestPlan plan, WatermarkFetcher::SharedEvidence found_empty);

  const Services& services_;
  Upstreams& upstreams_;
  RememberedRights& rights_;
  Workers& lookers_;
  Workers& loaders_;
  OutageLoads outage_loads_;
  WatermarkFetcher watermarks_;
  GetBatcher batcher_;
  LossySet<16'384> rowless_;  ///< Keys whose last GET found no row.
  redis::BacklogKeys backlog_;
  redis::Pipeline pipeline_;  ///< Kept between requests, to save allocations.
};

}  // namespace freshet::gateway
