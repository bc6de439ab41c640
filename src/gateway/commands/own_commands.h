#pragma once

#include "gateway/commands/commands.h"
#include "gateway/io/workers.h"
#include "gateway/services.h"
#include "gateway/session/caller.h"
#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {

/// Serves those of the FRESHET commands that name no key.
class OwnCommands {
 public:
  OwnCommands(const Services& services, EventLoop& loop, Upstreams& upstreams, Workers& lookers)
      : services_(services), loop_(loop), upstreams_(upstreams), lookers_(lookers), backlog_(services.name) {}

  void serve(CommandRole role, const Call& call);

 private:
  struct Flush;

  void give_position(const Call& call);
  void begin_flush(const Call& call);
  void poll(const std::shared_ptr<Flush>& flush);

  const Services& services_;
  EventLoop& loop_;
  Upstreams& upstreams_;
  Workers& lookers_;
  redis::BacklogKeys backlog_;
};

}  // namespace freshet::gateway
