#pragma once

#include <functional>
#include <string>

#include "gateway/commands/commands.h"
#include "gateway/io/workers.h"
#include "gateway/services.h"
#include "gateway/session/caller.h"
#include "gateway/upstream/upstreams.h"
#include "memo/memoizer.h"

namespace freshet::gateway {

/// Serves the commands of cached functions. To Redis's ACLs, a function's name is a key that is read and set.
class MemoCommands {
 public:
  MemoCommands(const Services& services, Upstreams& upstreams, Workers& workers)
      : services_(services), upstreams_(upstreams), workers_(workers) {}

  void serve(CommandRole role, Call call);

 private:
  using SharedCall = std::shared_ptr<Call>;

  /// Each is a reply that refuses that, or empty.
  using OnRights = std::function<void(const std::string& read, const std::string& store)>;

  void ask_rights(const Call& call, const std::string& name, OnRights then);
  void run(const SharedCall& call, std::function<std::string(memo::Memoizer&, const std::string& user)> work);
  void look_up(const SharedCall& call);
  void store(const SharedCall& call);

  const Services& services_;
  Upstreams& upstreams_;
  Workers& workers_;
};

}  // namespace freshet::gateway
