#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/time.h"
#include "protocol/level.h"

namespace freshet::support {

/// A record of writes and reads of rows whose value is a version that only rises. Thread-safe.
class History {
 public:
  using Version = std::int64_t;

  struct Read {
    protocol::Level::Kind level = protocol::Level::Kind::eventual;
    int row = 0;
    Duration bound{};     ///< Of `within`.
    Instant token_asked;  ///< Of `after`: just before the token was taken.
    Instant began;
    Instant ended;
    Version version = 0;
  };

  /// Call it once the commit has been acknowledged.
  void committed(int row, Version version);
  void add(const Read& read);

  /// A line for each read that broke its level.
  std::vector<std::string> violations() const;

 private:
  using Timeline = std::vector<std::pair<Instant, Version>>;

  mutable std::mutex mutex_;
  std::map<int, Timeline> commits_;
  std::vector<Read> reads_;
};

}  // namespace freshet::support
