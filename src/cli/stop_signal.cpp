#include "cli/stop_signal.h"

#include <pthread.h>

#include <csignal>

namespace freshet::cli {

StopSignal::StopSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  waiter_ = std::jthread([this, signals] {
    int received = 0;
    sigwait(&signals, &received);
    source_.request_stop();
  });
}

StopSignal::~StopSignal() {
  pthread_kill(waiter_.native_handle(), SIGINT);
}

}  // namespace freshet::cli
