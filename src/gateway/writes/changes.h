#pragma once

#include <string>
#include <vector>

#include "cache/write_through.h"
#include "gateway/commands/plan.h"

namespace freshet::gateway {

struct SetOptions {
  std::string expiry;  ///< EX, PX, EXAT or PXAT; empty if there is none.
  std::string amount;
  std::string condition;  ///< NX or XX; empty if there is none.
  bool wants_old = false;
};

/// What a request that writes rules' keys calls for.
struct Changes {
  std::vector<cache::RoutedWrite> through;
  std::vector<cache::RoutedWrite> behind;
  std::vector<cache::RoutedWrite>
      cached;  ///< FRESHET.FILL's value; or the writes of cache-aside keys, each key's last.
  std::vector<cache::RoutedWrite> dropped;  ///< Of keys that only `load` may fill.
  redis::Request others;  ///< The same command for the keys that no rule matches; empty if there are none.
  SetOptions options;
  std::string refusal;  ///< A reply. If there is one, nothing is to be done.
};

/// It moves the values out of `request`.
Changes take_changes(redis::Request& request, const RequestPlan& plan);

}  // namespace freshet::gateway
