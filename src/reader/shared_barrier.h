#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "base/time.h"
#include "model/position.h"

namespace freshet::reader {

/// Lets callers that wait together share one query for a barrier. Thread-safe.
class SharedBarrier {
 public:
  /// `query` returns nothing if it fails, and must not throw. It runs on a caller's thread, one call at a time.
  explicit SharedBarrier(std::function<std::optional<model::Position>()> query) : query_(std::move(query)) {}

  /// The result of a query that began after this call did: one that is already running could miss a commit that the
  /// caller has seen. Nothing if that query failed, or `deadline` passed while another caller ran it.
  std::optional<model::Position> take(Instant deadline);

 private:
  std::function<std::optional<model::Position>()> query_;
  std::mutex mutex_;
  std::condition_variable answered_;
  std::uint64_t begun_ = 0;
  std::uint64_t ended_ = 0;
  std::optional<model::Position> answer_;
};

}  // namespace freshet::reader
