#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <thread>

#include "audit/watch/watching.h"
#include "daemon/serving.h"
#include "daemon/split_brain_watch.h"
#include "monitor/monitor.h"

namespace freshet::daemon {

struct FollowingOptions {
  bool keep_existing = false;
  bool watch = false;
};

/// Runs a follower of one config, any watch, and the alarm on retained log, from construction to destruction.
class Following {
 public:
  /// All of it must outlive this.
  struct Process {
    Serving& serving;
    const SplitBrainWatch& hosts;
    follower::Observer& observer;
    monitor::Monitor* monitor;         ///< May be null.
    std::atomic<bool>& is_followable;  ///< See require_followable(), which need pass only once.
    /// Is told, on another thread, of what should end the process.
    std::function<void(std::exception_ptr)> fail;
  };

  Following(SharedConfig config, const FollowingOptions& options, Process process);

 private:
  void run(const std::stop_token& stop);
  void follow_log(const std::stop_token& stop);
  /// Before each attempt to lead. Throws Error.
  void prepare(const std::stop_token& stop);
  void begin_watching(const std::stop_token& stop);

  SharedConfig config_;
  FollowingOptions options_;
  Process process_;
  follower::Invalidator::Dropped refresh_;
  std::unique_ptr<audit::Watching> watching_;
  std::jthread alarm_;
  std::jthread follower_;
};

}  // namespace freshet::daemon
