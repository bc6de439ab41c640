#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "gateway/commands/plan.h"
#include "gateway/reads/watermark_fetcher.h"
#include "gateway/services.h"
#include "gateway/session/caller.h"
#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {

/// The short way for the commonest request: the GETs of one turn of the loop, from all clients, go to Redis as one
/// MGET, or in a cluster as one pipeline to each node. Each that is not a plain hit goes on to `otherwise`.
class GetBatcher {
 public:
  /// The evidence is null, unless the caller may read the key and it was found empty.
  using Otherwise = std::function<void(Call, RequestPlan, WatermarkFetcher::SharedEvidence found_empty)>;

  GetBatcher(EventLoop& loop, Upstreams& upstreams, WatermarkFetcher& watermarks, const Services& services,
             Otherwise otherwise)
      : loop_(loop),
        upstreams_(upstreams),
        watermarks_(watermarks),
        services_(services),
        otherwise_(std::move(otherwise)) {}

  /// Whether a value in Redis could be all that a GET needs.
  static bool takes(const Caller& caller, const rules::Rule& rule);

  /// The caller's request `number` is a GET of `key`, which matches `route` as it is spelled.
  void add(const std::shared_ptr<Caller>& caller, std::uint64_t number,
           const std::shared_ptr<const rules::Route>& route, std::string_view key);

 private:
  /// Has several GETs that come together.
  struct Asker {
    std::shared_ptr<Caller> caller;
    std::shared_ptr<const rules::Route> route;
    bool takes_origin = false;

    model::Level level() const { return route->at(caller->level_for(route->rule())); }
  };

  struct Get {
    std::size_t asker = 0;
    std::uint64_t number = 0;
    std::size_t key_start = 0;
    std::size_t key_size = 0;
    bool has_guard = false;  ///< Its guard is read too, for the value's origin.
    bool permitted = true;
  };

  struct Batch {
    std::vector<Asker> askers;
    std::vector<Get> gets;
    std::string keys;
    WatermarkFetcher::SharedEvidence evidence;
    std::size_t answered = 0;  ///< The first so many have been, or have gone on.
    Outages::Watch watch;

    void add(const std::shared_ptr<Caller>& caller, std::uint64_t number,
             const std::shared_ptr<const rules::Route>& route, std::string_view key);
    std::string_view key_of(const Get& get) const { return std::string_view(keys).substr(get.key_start, get.key_size); }
  };

  void send();
  void send_to(const redis::Node& node, const std::shared_ptr<Batch>& batch);
  void ask_permission(UpstreamConnection& link, const std::shared_ptr<Batch>& batch);
  /// Has those that are left take the other way, on which a load may stand in for Redis.
  void abandon(Batch& batch);
  void answer(Batch& batch, std::span<const Get> gets, std::string_view reply);
  void answer_hit(const Asker& asker, std::uint64_t number, std::string_view key, std::string_view reply) const;
  void pass_on(const Asker& asker, std::uint64_t number, const std::string& key,
               WatermarkFetcher::SharedEvidence found_empty);

  EventLoop& loop_;
  Upstreams& upstreams_;
  WatermarkFetcher& watermarks_;
  const Services& services_;
  Otherwise otherwise_;
  Batch batch_;
  redis::Pipeline mget_;  ///< Kept between batches, to save allocations.
  bool posted_ = false;
};

}  // namespace freshet::gateway
