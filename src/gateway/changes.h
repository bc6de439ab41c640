#pragma once

#include <string>
#include <vector>

#include "gateway/plan.h"
#include "gateway/write_through.h"

namespace freshet::gateway {

struct SetOptions {
  std::string expiry;  ///< EX, PX, EXAT or PXAT; empty if there is none.
  std::string amount;
  std::string condition;  ///< NX or XX; empty if there is none.
  bool wants_old = false;
};

/// What a request that writes rules' keys calls for.
struct Changes {
  std::vector<RoutedWrite> through;
  std::vector<RoutedWrite> behind;
  std::vector<RoutedWrite> cached;   ///< FRESHET.FILL's value; or the writes of cache-aside keys, each key's last.
  std::vector<RoutedWrite> dropped;  ///< Of keys that only `load` may fill.
  Request others;                    ///< The same command for the keys that no rule matches; empty if there are none.
  SetOptions options;
  std::string refusal;  ///< A reply. If there is one, nothing is to be done.
};

/// It moves the values out of `request`.
Changes take_changes(Request& request, const Plan& plan);

}  // namespace freshet::gateway
