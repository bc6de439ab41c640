#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gateway/commands/commands.h"
#include "gateway/io/event_loop.h"

namespace freshet::gateway {

/// A client's first blocking command waits for a login and a new link. It has no reply to wait for, so a later write of
/// another client's could overtake it, and `XREAD BLOCK ... $` would miss an entry. So such writes wait for it,
/// briefly. Only for the loop's thread.
class HeadStarts {
 public:
  explicit HeadStarts(EventLoop& loop) : loop_(loop) {}

  /// Later than any before it.
  std::uint64_t arrival() { return ++arrivals_; }

  class HeadStart;
  /// It lasts until the result is destroyed. Null unless `request` blocks.
  std::shared_ptr<HeadStart> give(const Commands& commands, const redis::Request& request, std::uint64_t arrival);

  bool empty() const { return given_.empty(); }
  /// Whether a request that came at `arrival` has to wait for another's than `own`. If so, `wake` is called once it may
  /// not have to.
  bool holds_back(const Command& command, const redis::Request& request, std::uint64_t arrival, const HeadStart* own,
                  std::function<void()> wake);

 private:
  EventLoop& loop_;
  std::uint64_t arrivals_ = 0;
  std::vector<std::weak_ptr<HeadStart>> given_;
};

}  // namespace freshet::gateway
