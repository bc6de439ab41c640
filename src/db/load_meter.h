#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "db/load_servers.h"

namespace freshet::db {

/// Counts a load's rows as they arrive, so that one that is too large is given up before it has all been read.
class LoadMeter {
 public:
  /// What a value takes in memory beside its bytes.
  static constexpr std::size_t kForEachValue = 32;

  explicit LoadMeter(const LoadQuery& query) : most_(query.most_bytes), charge_(query.charge) {}

  /// Throws TooLarge, after which the connection must be closed.
  void add(std::size_t bytes) {
    // The library's buffer and result, the rows, and the value on its way to Redis and to the client.
    constexpr std::size_t kCopies = 4;
    run_ += bytes;
    total_ += bytes;
    if (run_ > most_) refuse();
    if (charge_ != nullptr) charge_->require(charged_ + kCopies * total_);
  }

  /// The rows of one run have all come, and take at least `bytes`.
  void end_run(std::size_t bytes = 0) {
    if (bytes > run_) add(bytes - run_);
    largest_ = std::max(largest_, std::exchange(run_, 0));
  }

  [[noreturn]] void refuse() const {
    throw TooLarge(fmt::format("the rows of one key are over the gateway's max_load of {}. Select less, or raise that.",
                               format_bytes(most_)));
  }

  std::size_t most() const { return most_; }
  /// Whether the connection is better closed, if the load has a limit.
  bool has_bloated() const { return most_ != SIZE_MAX && largest_ > std::size_t{1} << 20U; }

 private:
  std::size_t most_;
  MemoryCharge* charge_;
  std::size_t charged_ = charge_ == nullptr ? 0 : charge_->bytes();
  std::size_t run_ = 0;
  std::size_t total_ = 0;
  std::size_t largest_ = 0;
};

}  // namespace freshet::db
