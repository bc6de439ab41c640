#pragma once

#include <string>

#include "gateway/commands/commands.h"
#include "gateway/services.h"
#include "gateway/upstream/upstreams.h"
#include "gateway/waits/lease_waits.h"

namespace freshet::gateway {

/// Serves FRESHET.AWAIT, which a client sends in place of sleeping when FRESHET.LEASE or FRESHET.MEMO says "wait". It
/// gives neither a value nor a lease, so it may go to any gateway on any connection, and be given up at any time.
class AwaitCommand {
 public:
  AwaitCommand(const Services& services, Upstreams& upstreams, const Commands& commands, LeaseWaits& waits)
      : services_(services), upstreams_(upstreams), commands_(commands), waits_(waits) {}

  void serve(Call call);

 private:
  void await_fill(Call call, Millis patience);
  void await_function(Call call, Millis patience);

  /// `permission` asks Redis whether the user may read what is stored under `key`.
  void await(Call call, std::string key, redis::Pipeline permission, Millis patience);

  const Services& services_;
  Upstreams& upstreams_;
  const Commands& commands_;
  LeaseWaits& waits_;
};

}  // namespace freshet::gateway
