#pragma once

#include <freshet/strategies.h>

#include <span>
#include <string_view>

namespace freshet::lab {

/// Which code plays a strategy.
enum class Mechanism {
  classic,
  lease,
  write_through,
  write_behind,
  log_delete,
  log_refresh,
  follower,
  follower_latest
};

/// How to run a strategy and how to word its steps. Nothing here says how it fares.
struct StrategyInfo {
  std::string_view name;
  std::string_view summary;
  Mechanism mechanism = Mechanism::classic;
  strategies::Strategy classic = strategies::Strategy::ttl_only;  ///< Only for Mechanism::classic.
  std::string_view before;  ///< What a writer does to Redis before its SQL, if anything.
  std::string_view after;
  std::string_view helper;  ///< What goes on working after a write has returned, if anything.
};

std::span<const StrategyInfo> all_strategies();

struct Workload {
  enum class Shape { writers_only, with_readers, many_keys, ttl_sweep };

  std::string_view name;
  std::string_view summary;
  Shape shape = Shape::many_keys;
  std::string_view eviction;  ///< A maxmemory-policy; empty to leave Redis as it is.

  bool has_one_row() const { return shape == Shape::writers_only || shape == Shape::with_readers; }
};

std::span<const Workload> all_workloads();

}  // namespace freshet::lab
