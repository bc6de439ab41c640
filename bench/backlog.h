#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bench/base_rig.h"
#include "bench/benchmarks.h"

namespace freshet::bench {

inline constexpr std::int64_t kRowsInATransaction = 10;

/// Servers on which many small transactions wait for a paused follower, and for its peers.
class Backlog {
 public:
  virtual ~Backlog() = default;

  virtual BaseRig& rig() = 0;
  virtual model::Position end() const = 0;

  /// Runs one of the race's peers to the backlog's end, and checks that it has read all of it.
  virtual Duration drain_with_peer(std::size_t peer) = 0;
};

struct BacklogPeer {
  std::string name;
  double least_ratio = 0;  ///< The target, unless it is zero.
};

struct BacklogRace {
  std::string server;
  std::vector<BacklogPeer> peers;
  std::function<std::unique_ptr<Backlog>(std::int64_t transactions)> make;
  std::int64_t transactions = 30'000;
};

/// All readers read the same log from the same point, one after the other, and each clock includes connecting.
/// Freshet's stops when the watermark covers the backlog's end, by when every key must be gone.
Figures run_race(const BacklogRace& race, const Options& options);

struct Drain {
  Duration backlog{};
  Duration live{};           ///< Until it has also applied a commit that followed the backlog's last delete.
  std::uint64_t memory = 0;  ///< At its peak, second deletes included.
};

Drain drain_with_freshet(Backlog& backlog);

/// Runs a peer, which must succeed.
Duration time_peer(const std::vector<std::string>& command);

}  // namespace freshet::bench
