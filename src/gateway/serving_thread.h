#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <thread>
#include <unordered_map>
#include <vector>

#include "gateway/session/session.h"

namespace freshet::gateway {

/// One of the gateway's threads: an event loop with its own clients, and its own links to Redis.
class ServingThread {
 public:
  /// The first also does the chores that one does for all.
  ServingThread(const Services& services, Commons& commons, bool is_first);

  EventLoop& loop() { return *loop_; }
  /// Once it has been started, only for the loop's thread.
  WorkerContext& context() { return context_; }

  void start();
  /// Closes the clients that are left, and waits for the thread.
  void stop();

  /// Those that it has, or has been handed. Thread-safe, as are the rest.
  std::size_t clients() const { return clients_; }
  /// `level` is that of the port, if it has one.
  void hand_over(EventLoop::Accepted connection, std::optional<model::Level> level);

  /// Runs `work` on the loop, and waits for what it returns or throws. Not for the loop's own thread.
  template <class Work>
  auto call(Work work) {
    const auto task = std::make_shared<std::packaged_task<decltype(work())()>>(std::move(work));
    auto result = task->get_future();
    loop_->post([task] { (*task)(); });
    return result.get();
  }

  /// See Server for these two.
  void reconfigure(const config::GatewayOptions& options);
  bool allow_deferring(bool allowed);

  /// Starts no more requests. The result is ready once its clients have their replies, or at `deadline`.
  std::future<void> wind_down(Instant deadline);

 private:
  using Streams = std::vector<std::shared_ptr<Transport>>;

  void tick();
  void watch_primaries();
  void await_sent(Streams streams, Instant deadline);

  Services services_;  ///< With its own options and counters.
  bool is_first_;
  std::unique_ptr<EventLoop> loop_;
  WorkerContext context_;
  std::unordered_map<Session*, std::shared_ptr<Session>> sessions_;
  std::atomic<std::size_t> clients_ = 0;
  std::promise<void> wound_down_;
  std::thread thread_;
};

}  // namespace freshet::gateway
