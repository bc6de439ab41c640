#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "gateway/commands/commands.h"
#include "gateway/io/event_loop.h"

namespace freshet::gateway {

/// A client's first blocking command waits for a login and a new link. It has no reply to wait for, so a later write of
/// another client's could overtake it, and `XREAD BLOCK ... $` would miss an entry. So such writes wait for it,
/// briefly. Thread-safe.
class HeadStarts {
 public:
  class HeadStart;
  /// It lasts until the result is destroyed. Null unless `request` blocks.
  std::shared_ptr<HeadStart> give(const Commands& commands, const redis::Request& request, Instant arrival);

  /// It takes no lock.
  bool empty() const { return is_empty_; }

  struct Waiter {
    Instant arrival;
    const HeadStart* own = nullptr;
    EventLoop* loop = nullptr;
    std::function<void()> wake;  ///< Any thread may destroy it.
  };
  /// Whether a request has to wait for another's head start than its own. If so, it is woken on its loop, perhaps
  /// twice, once it may not have to. Only for that loop's thread.
  bool holds_back(const Command& command, const redis::Request& request, Waiter waiter);

 private:
  std::mutex mutex_;
  std::vector<HeadStart*> given_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace freshet::gateway
