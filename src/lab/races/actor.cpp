#include "lab/races/actor.h"

#include "base/error.h"

namespace freshet::lab {

void Actor::go() {
  const std::lock_guard lock(mutex_);
  if (state_ == State::halted) state_ = State::running;
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
  changed_.notify_all();
}

void Actor::run() {
  Version result = 0;
  std::exception_ptr failure;
  try {
    result = work_();
  } catch (...) {
    failure = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  version_ = result;
  failure_ = std::move(failure);
  state_ = State::ended;
  changed_.notify_all();
}

bool Actor::halts() {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, 2 * kLabPatience, [this] { return state_ != State::running; })) {
    throw Error("a step of a race did not end. Is a server hanging?");
  }
  if (failure_) std::rethrow_exception(failure_);
  return state_ == State::halted;
}

Version Actor::version() const {
  const std::lock_guard lock(mutex_);
  return version_;
}

void Actor::dismiss() {
  {
    const std::lock_guard lock(mutex_);
    dismissed_ = true;
    changed_.notify_all();
  }
  if (thread_.joinable()) thread_.join();
}

void Actor::halt(Version version) {
  std::unique_lock lock(mutex_);
  if (state_ == State::ended) return;
  version_ = version;
  state_ = State::halted;
  changed_.notify_all();
  changed_.wait(lock, [this] { return state_ != State::halted || dismissed_; });
}

}  // namespace freshet::lab
