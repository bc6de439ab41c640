#pragma once

#include "lab/site/site.h"
#include "redis/client/connection.h"

namespace freshet::lab {

/// All that Redis had for one row at one instant: its key and guard, the watermark, the delay queue and the backlog.
/// Going back to it is what a failover to a lagging replica does to those keys, and leaves all others alone.
class RedisState {
 public:
  /// Both throw Unfit if Redis does not allow it, or another Error.
  RedisState(Site& site, RowId row);

  /// In one atomic step.
  void restore();

 private:
  redis::Reply transact(const redis::Pipeline& pipeline);

  redis::Connection connection_;
  redis::Pipeline restoring_;
};

}  // namespace freshet::lab
