#include "cli/stop_signal.h"

#include <pthread.h>

#include <csignal>

namespace freshet::cli {

StopSignal::StopSignal(Hangup hangup) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  if (hangup == Hangup::reloads) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  waiter_ = std::jthread([this, signals] {
    for (int received = 0; sigwait(&signals, &received) == 0 && received == SIGHUP;) {
      const std::lock_guard lock(mutex_);
      is_reload_due_ = true;
      hung_up_.notify_one();
    }
    source_.request_stop();
  });
}

bool StopSignal::await_reload(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  hung_up_.wait(lock, stop, [this] { return is_reload_due_; });
  is_reload_due_ = false;
  return !stop.stop_requested();
}

StopSignal::~StopSignal() {
  pthread_kill(waiter_.native_handle(), SIGINT);
}

}  // namespace freshet::cli
