#pragma once

#include <string>

#include "base/time.h"
#include "db/database.h"

namespace freshet::db {

/// Every other rule waits while a lookup runs, so one that keeps timing out gets only a small share of the time.
class LookupRest {
 public:
  /// Returns the time. Throws LookupError, with the last timeout's cause, during a rest.
  Instant begin() const {
    if (now() < until_) throw LookupError(cause_);
    return now();
  }

  void timed_out(Instant began, const Error& cause) {
    constexpr int kTimesAsLong = 20;
    until_ = now() + kTimesAsLong * (now() - began);
    cause_ = cause.what();
  }

 private:
  Instant until_{};
  std::string cause_;
};

}  // namespace freshet::db
