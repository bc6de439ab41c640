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
  void look_at_backlog(const std::shared_ptr<Flush>& flush);
  void await_batch(const std::shared_ptr<Flush>& flush);
  void look_again();

  const Services& services_;
  EventLoop& loop_;
  Upstreams& upstreams_;
  Workers& lookers_;
  redis::BacklogKeys backlog_;
  std::vector<std::shared_ptr<Flush>> flushes_;  ///< Those that wait for a batch.
  std::uint64_t batches_ = 0;                    ///< That it has heard of.
  bool has_timer_ = false;
  std::shared_ptr<void> listening_;
};

}  // namespace freshet::gateway
