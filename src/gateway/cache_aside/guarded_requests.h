#pragma once

#include "gateway/cache_aside/key_guard.h"
#include "gateway/session/lane.h"

namespace freshet::gateway {

/// Serves the requests of RequestPlan::Kind::guard: Redis runs the client's own command, so its reply is Redis's own,
/// and a KeyGuard goes around it.
class GuardedRequests {
 public:
  explicit GuardedRequests(const KeyGuard::Context& context) : context_(context) {}

  const KeyGuard::Context& context() const { return context_; }

  Lane lane_of(const Caller& caller, const Command& command, const RequestPlan& plan) const;

  /// `request` must spell its keys as `plan` does.
  void serve(std::shared_ptr<Caller> caller, const Command& command, redis::Request request, RequestPlan plan,
             UpstreamConnection::OnFrame on_reply);

 private:
  class Guarded;

  KeyGuard::Context context_;
};

}  // namespace freshet::gateway
