#pragma once

#include <future>

#include "support/deployment.h"

namespace freshet::support {

/// Holds one thread at a chosen point, so that a test can order a race.
class Turnstile {
 public:
  /// For the thread that is held.
  void wait() {
    arrived_.set_value();
    await(opened_);
  }

  void await_arrival() { await(arrived_); }
  void open() { opened_.set_value(); }

 private:
  static void await(std::promise<void>& event) {
    if (event.get_future().wait_for(kPatience) != std::future_status::ready) throw Error("a step never came");
  }

  std::promise<void> arrived_;
  std::promise<void> opened_;
};

}  // namespace freshet::support
