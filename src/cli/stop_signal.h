#pragma once

#include <stop_token>
#include <thread>

namespace freshet::cli {

/// Turns SIGINT and SIGTERM into a stop request. Make it before any other thread.
class StopSignal {
 public:
  StopSignal();
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread waiter_;
};

}  // namespace freshet::cli
