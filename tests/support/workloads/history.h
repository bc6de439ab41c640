#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/level.h"

namespace freshet::support {

/// A record of writes and reads of rows whose value is a version that only rises. Thread-safe.
class History {
 public:
  using Version = std::int64_t;

  struct Read {
    model::Level::Kind level = model::Level::Kind::eventual;
    int row = 0;
    Duration bound{};     ///< Of `within`.
    Instant token_asked;  ///< Of `after`: just before the token was taken.
    Instant began;
    Instant ended;
    Version version = 0;
  };

  /// The end of an era, at which the database lost commits. No version is used again after it.
  struct Failover {
    Instant at;                      ///< When the old primary had gone, and the new one took no writes yet.
    std::vector<Version> survivors;  ///< What the new primary had of each row.
    Version highest = 0;             ///< No commit of the old era had a higher version.

    bool lost(int row, Version version) const {
      return version > survivors.at(static_cast<std::size_t>(row)) && version <= highest;
    }
  };

  /// Call it once the commit has been acknowledged.
  void committed(int row, Version version);
  void add(const Read& read);

  /// At most once. A read that ends later need not have a lost commit, and must not if its level speaks of a later
  /// moment.
  void failed_over(Failover failover);
  bool lost(int row, Version version) const;

  /// A line for each read that broke its level.
  std::vector<std::string> violations() const;

 private:
  using Timeline = std::vector<std::pair<Instant, Version>>;

  mutable std::mutex mutex_;
  std::map<int, Timeline> commits_;
  std::vector<Read> reads_;
  std::optional<Failover> failover_;
};

}  // namespace freshet::support
