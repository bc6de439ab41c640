#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "lab/site/table.h"

namespace freshet::lab {

/// One read or write on a thread of its own, which gets from each of its halts to the next only when it is told to.
/// One thread directs it.
class Actor {
 public:
  /// `work` starts at the first go().
  explicit Actor(std::function<Version()> work) : work_(std::move(work)) {}
  Actor(const Actor&) = delete;
  Actor& operator=(const Actor&) = delete;
  ~Actor() { dismiss(); }

  /// Lets it run to its next halt, and returns at once.
  void go();

  /// Waits until it has halted, and returns true, or has ended. Throws what the work threw.
  bool halts();

  /// What it had at its last halt, or what the work returned.
  Version version() const;

  /// Lets it run to its end, and waits for that.
  void dismiss();

  /// For whichever thread is doing its work, which may be a gateway's.
  void halt(Version version);

 private:
  enum class State { running, halted, ended };

  void run();

  std::function<Version()> work_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::running;
  bool dismissed_ = false;
  Version version_ = 0;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace freshet::lab
