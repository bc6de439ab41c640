#pragma once

#include <cstdint>
#include <functional>
#include <map>

namespace freshet::gateway {

/// Lets requests that get ready side by side take their last step in the order in which they came.
class Turns {
 public:
  /// Every ticket must be awaited, and its turn passed on.
  std::uint64_t take_ticket() { return issued_++; }

  void await(std::uint64_t ticket, std::function<void()> step) {
    waiting_.emplace(ticket, std::move(step));
    call_next();
  }

  void pass_on() {
    ++current_;
    call_next();
  }

 private:
  void call_next() {
    if (calling_) return;
    calling_ = true;
    while (auto next = waiting_.extract(current_)) next.mapped()();
    calling_ = false;
  }

  std::uint64_t issued_ = 0;
  std::uint64_t current_ = 0;
  bool calling_ = false;
  std::map<std::uint64_t, std::function<void()>> waiting_;
};

}  // namespace freshet::gateway
