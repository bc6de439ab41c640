#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <thread>

namespace freshet::cli {

/// Turns SIGINT and SIGTERM into a stop request. Make it before any other thread.
class StopSignal {
 public:
  /// What SIGHUP does.
  enum class Hangup : bool { kills, reloads };

  explicit StopSignal(Hangup hangup = Hangup::kills);
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  std::stop_token token() const { return source_.get_token(); }
  /// Returns true once there has been a SIGHUP since it last did, or false once `stop` is requested.
  bool await_reload(const std::stop_token& stop);

 private:
  std::stop_source source_;
  std::mutex mutex_;
  std::condition_variable_any hung_up_;
  bool is_reload_due_ = false;
  std::jthread waiter_;
};

}  // namespace freshet::cli
