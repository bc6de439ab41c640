#pragma once

#include <memory>

#include "gateway/cache_aside/guarded_requests.h"
#include "gateway/commands/plan.h"
#include "gateway/io/workers.h"
#include "gateway/session/caller.h"
#include "gateway/session/lane.h"
#include "gateway/writes/omissions.h"
#include "gateway/writes/write_behind_appender.h"

namespace freshet::gateway {

/// Serves the requests that write keys of rules with SQL, and FRESHET.FILL. An MSET or a DEL that Redis cannot be given
/// whole is taken apart here.
class Writes {
 public:
  /// What the writers' threads use, whichever loop their work is from.
  struct Tools {
    explicit Tools(const Services& services)
        : through(services.cache, services.open_write_session, services.options.sql_connections),
          omissions(services.cache, services.redis, services.name, services.options.timeout) {}

    cache::WriteThrough through;
    Omissions omissions;
  };

  Writes(const Services& services, EventLoop& loop, Upstreams& upstreams, Workers& writers, const Commands& commands,
         GuardedRequests& guarded, Tools& tools)
      : services_(services),
        loop_(loop),
        upstreams_(upstreams),
        writers_(writers),
        commands_(commands),
        guarded_(guarded),
        through_(tools.through),
        omissions_(tools.omissions) {}

  Lane lane_of(const redis::Request& request, const RequestPlan& plan) const;
  void serve(Call call, RequestPlan plan);

  /// While it is false, no request may be served that must_wait().
  void allow_deferring(bool allowed) { *deferring_ = allowed; }
  bool must_wait(const RequestPlan& plan) const;
  /// Whether some request may yet add to the backlog.
  bool is_deferring() const { return deferring_.use_count() > 1; }

 private:
  class Write;

  /// Whether some of the request's work blocks, or is long.
  bool needs_worker(const redis::Request& request, const RequestPlan& plan) const;
  const std::shared_ptr<WriteBehindAppender>& appender();

  const Services& services_;
  EventLoop& loop_;
  Upstreams& upstreams_;
  Workers& writers_;
  const Commands& commands_;
  GuardedRequests& guarded_;
  cache::WriteThrough& through_;
  Omissions& omissions_;
  std::shared_ptr<WriteBehindAppender> appender_;
  std::shared_ptr<bool> deferring_ = std::make_shared<bool>(true);  ///< Each write-behind request has a copy.
  std::string backlog_key_ = redis::BacklogKeys(services_.name).state;
};

}  // namespace freshet::gateway
