#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gateway/io/workers.h"
#include "redis/tracking/waker.h"

namespace freshet::gateway {

/// Holds one loop's requests until leases end. All that wait for one lease share a worker, which Redis wakes.
class LeaseWaits {
 public:
  /// No request is held for longer, so a client that has gone soon costs nothing.
  static constexpr Millis kLongest{250};

  /// Nothing else may use the pool of `workers`, or waiters could keep a lease's holder from ending it.
  LeaseWaits(EventLoop& loop, Workers& workers, redis::Waker& waker) : loop_(loop), workers_(workers), waker_(waker) {}

  /// Answers 1 once `lease` may have left the guard of `key`. Else it answers 0, no later than after `patience`.
  void hold(Call call, std::string key, std::string lease, Millis patience);

 private:
  /// A key and its lease.
  using Lease = std::pair<std::string, std::string>;
  /// Empty once it has been answered.
  using Held = std::optional<Call>;

  static void release(Held& held, bool may_have_ended);
  void watch(const Lease& lease);
  void end(const Lease& lease, bool may_have_ended);
  void end_after_pause(const Lease& lease);

  EventLoop& loop_;
  Workers& workers_;
  redis::Waker& waker_;
  std::map<Lease, std::vector<std::shared_ptr<Held>>> held_;
};

}  // namespace freshet::gateway
