#pragma once

#include <fmt/core.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/time.h"

namespace freshet::monitor {

/// A server's status as of a moment ago, or why there is none.
template <class Status>
struct Sample {
  std::optional<Status> status;
  std::string failure = "it has yet to answer";
};

/// Reads a probe every second, on a thread of its own, so that nobody who asks waits for the server. Thread-safe.
template <class Probe>
class Sampler {
 public:
  using Status = decltype(std::declval<Probe&>().read());
  using Open = std::function<std::unique_ptr<Probe>(const std::stop_token&)>;

  static constexpr Duration kEvery = std::chrono::seconds(1);
  static constexpr Duration kOldest = std::chrono::seconds(5);

  explicit Sampler(Open open)
      : open_(std::make_shared<const Open>(std::move(open))),
        thread_([this](const std::stop_token& stop) { keep_reading(stop); }) {}

  /// For the next reading. A probe may refer to what its `open` owns.
  void reopen(Open open) {
    const std::lock_guard lock(mutex_);
    open_ = std::make_shared<const Open>(std::move(open));
  }

  /// It has no status if the last attempt failed, or if the server hangs and the status is older than kOldest.
  Sample<Status> latest(Instant time = now()) const {
    const std::lock_guard lock(mutex_);
    if (!sample_.status || time <= taken_ + kOldest) return sample_;
    return {.failure = fmt::format("it has not answered for {}", format_duration(time - taken_))};
  }

 private:
  void keep_reading(const std::stop_token& stop) {
    // A connection can outlive a failover, and then speaks for a server that no longer counts.
    constexpr Duration kReconnectEvery = std::chrono::minutes(1);
    std::shared_ptr<const Open> open;
    std::unique_ptr<Probe> probe;
    Instant opened;
    for (Duration pause{}; sleep_unless_stopped(pause, stop);) {
      std::shared_ptr<const Open> wanted = opener();
      if (wanted != open || now() > opened + kReconnectEvery) probe.reset();
      open = std::move(wanted);
      const bool reused = probe != nullptr;
      pause = kEvery;
      try {
        if (!reused) {
          probe = (*open)(stop);
          opened = now();
        }
        const Instant asked = now();
        publish({probe->read(), {}}, asked);
      } catch (const Error& error) {
        probe.reset();
        // Only a new connection shows whether the server is down, or had just dropped the old one.
        if (reused) {
          pause = {};
        } else {
          publish({.failure = error.what()}, now());
        }
      }
    }
  }

  std::shared_ptr<const Open> opener() const {
    const std::lock_guard lock(mutex_);
    return open_;
  }

  void publish(Sample<Status> sample, Instant taken) {
    const std::lock_guard lock(mutex_);
    sample_ = std::move(sample);
    taken_ = taken;
  }

  std::shared_ptr<const Open> open_;
  mutable std::mutex mutex_;
  Sample<Status> sample_;
  Instant taken_;
  std::jthread thread_;
};

}  // namespace freshet::monitor
