#pragma once

#include <deque>
#include <functional>
#include <string>
#include <unordered_map>

#include "gateway/io/event_loop.h"
#include "gateway/io/worker_pool.h"
#include "gateway/session/caller.h"

namespace freshet::gateway {

/// Gives one loop's blocking work to a pool, and shares that out among its clients. Only the loop's thread may call it.
class Workers {
 public:
  using Work = std::function<void(Instant deadline)>;
  /// `error` is a reply; it is empty if the work ran and did not throw.
  using Then = std::function<void(std::string_view error)>;

  /// `pool` must be stopped before this is destroyed.
  Workers(EventLoop& loop, WorkerPool& pool) : loop_(loop), pool_(pool), options_(pool.options()) {}

  /// Runs `work` on another thread, and then `then` on the loop's. Both are destroyed on the loop's. `then` must
  /// keep `owner` alive. Work for several clients has none.
  void run(const Caller* owner, Work work, Then then);

  /// Whether work of `owner`'s would begin at once.
  bool has_room(const Caller* owner) const {
    const auto known = owners_.find(owner);
    return pool_.unfinished < options_.threads && (known == owners_.end() || known->second.begun < options_.share);
  }

 private:
  struct Job {
    const Caller* owner = nullptr;
    Work work;
    Then then;
    Instant deadline;  ///< For it to begin.
  };

  struct Owner {
    std::size_t begun = 0;
    std::deque<Job> waiting;
  };

  void begin(Job job);
  void end(const Job& job, std::string_view error);
  std::string perform(const Job& job) const;
  std::string too_busy() const;

  EventLoop& loop_;
  WorkerPool& pool_;
  const WorkerPool::Options& options_;
  std::unordered_map<const Caller*, Owner> owners_;
};

}  // namespace freshet::gateway
