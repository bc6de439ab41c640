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

  /// For part of a run's rows. This and the next two throw TooLarge, after which the connection must be closed.
  void add(std::size_t bytes) {
    run_ += bytes;
    total_ += bytes;
    if (run_ > most_) refuse();
    charge();
  }

  /// For bytes that the database's library has read, but not yet given out. Its buffer grows to twice the largest row,
  /// and so may hold some of the next runs.
  void add_buffered(std::size_t bytes) {
    constexpr std::size_t kSmallestBuffer = std::size_t{64} << 10U;
    buffered_in_run_ += bytes;
    buffered_ += bytes;
    if (buffered_in_run_ / 3 > std::max(most_, kSmallestBuffer)) refuse();
    charge();
  }

  /// The rows of one run have all come, and take at least `bytes`.
  void end_run(std::size_t bytes = 0) {
    if (bytes > run_) add(bytes - run_);
    largest_ = std::max(largest_, std::exchange(run_, 0));
    buffered_in_run_ = 0;
  }

  [[noreturn]] void refuse() const {
    throw TooLarge(fmt::format("the rows of one key are over the gateway's max_load of {}. Select less, or raise that.",
                               format_bytes(most_)));
  }

  std::size_t most() const { return most_; }
  /// Whether the connection is better closed, if the load has a limit.
  bool has_bloated() const { return most_ != SIZE_MAX && largest_ > std::size_t{1} << 20U; }

 private:
  void charge() {
    // The library's buffer and result, the rows, and the value on its way to Redis and to the client.
    constexpr std::size_t kCopies = 4;
    if (charge_ != nullptr) charge_->require(charged_ + kCopies * std::max(total_, buffered_));
  }

  std::size_t most_;
  MemoryCharge* charge_;
  std::size_t charged_ = charge_ == nullptr ? 0 : charge_->bytes();
  std::size_t run_ = 0;
  std::size_t total_ = 0;
  std::size_t buffered_in_run_ = 0;
  std::size_t buffered_ = 0;
  std::size_t largest_ = 0;
};

}  // namespace freshet::db
