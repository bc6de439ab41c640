#pragma once

#include <memory>

#include "gateway/caller.h"
#include "gateway/deferrer.h"
#include "gateway/guarded_requests.h"
#include "gateway/lane.h"
#include "gateway/omissions.h"
#include "gateway/plan.h"
#include "gateway/workers.h"

namespace freshet::gateway {

/// Serves the requests that write keys of rules with SQL, and FRESHET.FILL. An MSET or a DEL that Redis cannot be given
/// whole is taken apart here.
class Writes {
 public:
  Writes(const Services& services, EventLoop& loop, Upstreams& upstreams, Workers& writers, const Commands& commands,
         GuardedRequests& guarded)
      : services_(services),
        loop_(loop),
        upstreams_(upstreams),
        writers_(writers),
        commands_(commands),
        guarded_(guarded),
        through_(services.caches, services.open_write_session, services.options.sql_connections) {}

  Lane lane_of(const Request& request, const Plan& plan) const;
  void serve(Call call, Plan plan);

 private:
  class Write;

  /// Whether some of the request's work blocks, or is long.
  bool needs_worker(const Request& request, const Plan& plan) const;
  const std::shared_ptr<Deferrer>& deferrer();

  const Services& services_;
  EventLoop& loop_;
  Upstreams& upstreams_;
  Workers& writers_;
  const Commands& commands_;
  GuardedRequests& guarded_;
  WriteThrough through_;
  Omissions omissions_{services_.caches, services_.redis, services_.name, services_.options.timeout};
  std::shared_ptr<Deferrer> deferrer_;
  std::string backlog_key_ = redis::BacklogKeys(services_.name).state;
};

}  // namespace freshet::gateway
