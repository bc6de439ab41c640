#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gateway/auth/remembered_rights.h"
#include "gateway/commands/plan.h"
#include "reader/near/near_cache.h"

namespace freshet::gateway {

/// What one client's running requests may change. Redis's notice of a write can come after the write's reply, so the
/// gateway forgets its own copies, and what it knows of users' rights, before it passes that reply on.
class OwnChanges {
 public:
  OwnChanges(reader::NearCache& near, RememberedRights& rights) : near_(near), rights_(rights) {}

  /// The request `number` starts. If it `is_queued` in a transaction, it takes effect with the next EXEC.
  void note(std::uint64_t number, const Command& command, const redis::Request& request, const RequestPlan& plan,
            bool is_queued);

  /// That request is about to be answered.
  void settle(std::uint64_t number) {
    if (!running_.empty()) forget(number);
  }

 private:
  struct Changes {
    std::vector<std::string> keys;
    bool of_all_keys = false;
    bool of_rights = false;
  };

  void forget(std::uint64_t number);

  reader::NearCache& near_;
  RememberedRights& rights_;
  Changes next_;
  std::map<std::uint64_t, Changes> running_;
};

}  // namespace freshet::gateway
