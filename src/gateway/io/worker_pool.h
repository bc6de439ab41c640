#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/time.h"

namespace freshet::gateway {

/// Threads for work that blocks, started as they are needed. Each loop reaches them through its Workers. Thread-safe.
class WorkerPool {
 public:
  struct Options {
    std::string kind;  ///< Of its work, for messages.
    std::size_t threads = 1;
    std::size_t share = 1;  ///< One owner has no more pieces queued or running; its others wait for those.
    Millis timeout{};       ///< Work that is still queued after this long is refused.
  };

  explicit WorkerPool(Options options) : options_(std::move(options)) {}

  const Options& options() const { return options_; }

  /// `task` must not throw.
  void submit(std::function<void()> task);

  /// Waits for the tasks that are running, and drops the rest. None may be submitted from then on.
  void stop();

  /// The pieces of work that all loops have taken on, and not yet seen end.
  std::atomic<std::size_t> unfinished = 0;

 private:
  void serve(const std::stop_token& stop);

  const Options options_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<std::function<void()>> tasks_;
  std::size_t idle_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace freshet::gateway
