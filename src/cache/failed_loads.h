#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <unordered_map>

#include "base/clock.h"
#include "base/error.h"

namespace freshet::cache {

/// Spares the database the queries that have just failed. Readers that were waiting for a load share its failure. If
/// the next try fails too, new readers get that error for a while, which doubles with each further failure.
/// Thread-safe.
class FailedLoads {
 public:
  static constexpr Duration kFirstPause = Millis(100);
  static constexpr Duration kLongestPause = std::chrono::seconds(2);

  explicit FailedLoads(const Clock& clock) : clock_(clock) {}

  /// Whether there is no need of the next two.
  bool empty() const { return empty_; }
  /// Throws Error if the load called `name` is not to be tried for a read that began at `asked`.
  void check(const std::string& name, Instant asked);
  void succeeded(const std::string& name);
  void failed(const std::string& name, const Error& error);

 private:
  struct Failure {
    std::string message;
    Instant time;
    Duration pause{};
  };

  void forget_old();

  const Clock& clock_;
  std::mutex mutex_;
  std::unordered_map<std::string, Failure> failures_;
  std::atomic<bool> empty_ = true;
  Instant next_sweep_{};
};

}  // namespace freshet::cache
