#pragma once

#include <optional>
#include <string>

#include "model/key_pattern.h"
#include "model/store/store.h"
#include "redis/client/endpoint.h"

namespace freshet::audit {

/// Reads from the watermark whether a follower is about to delete a key. It asks Redis only when it is asked, and then
/// at most twenty times a second. Not thread-safe.
class FollowerDebt {
 public:
  FollowerDebt(redis::Endpoint endpoint, std::string name) : endpoint_(std::move(endpoint)), name_(std::move(name)) {}

  /// See RecheckOptions::follower_owes. False without a watermark, or if that has stood still for five seconds.
  bool operator()(std::string_view key, Instant time);

 private:
  void read();

  redis::Endpoint endpoint_;
  std::string name_;
  std::shared_ptr<model::Store> store_;
  Instant next_reading_{};
  std::optional<Micros> as_of_;
  Instant applied_until_{};  ///< `as_of` by this process's clock.
  Instant moved_{};
  model::PatternSet unswept_;
};

}  // namespace freshet::audit
