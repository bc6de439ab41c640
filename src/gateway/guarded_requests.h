#pragma once

#include "gateway/key_guard.h"
#include "gateway/lane.h"

namespace freshet::gateway {

/// Serves the requests of Plan::Kind::guard: Redis runs the client's own command, so its reply is Redis's own, and a
/// KeyGuard goes around it.
class GuardedRequests {
 public:
  explicit GuardedRequests(const KeyGuard::Context& context) : context_(context) {}

  const KeyGuard::Context& context() const { return context_; }

  Lane lane_of(const Caller& caller, const Command& command, const Plan& plan) const;

  /// `request` must spell its keys as `plan` does.
  void serve(std::shared_ptr<Caller> caller, const Command& command, Request request, Plan plan,
             Link::OnFrame on_reply);

 private:
  class Guarded;

  KeyGuard::Context context_;
};

}  // namespace freshet::gateway
