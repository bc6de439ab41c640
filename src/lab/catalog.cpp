#include "lab/catalog.h"

#include <array>

namespace freshet::lab {

std::span<const StrategyInfo> all_strategies() {
  using Classic = strategies::Strategy;
  static constexpr std::array<StrategyInfo, 13> kStrategies{{
      {.name = "ttl-only", .summary = "Update SQL, and leave the key to expire."},
      {.name = "overwrite",
       .summary = "Update SQL, then SET the new value.",
       .classic = Classic::overwrite,
       .after = "sets its value"},
      {.name = "delete-before",
       .summary = "DEL, then update SQL.",
       .classic = Classic::delete_before,
       .before = "deletes the key"},
      {.name = "delete-after",
       .summary = "Update SQL, then DEL. Also called cache-aside.",
       .classic = Classic::delete_after,
       .after = "deletes the key"},
      {.name = "double-delete",
       .summary = "DEL, update SQL, sleep, DEL.",
       .classic = Classic::double_delete,
       .before = "deletes the key",
       .after = "sleeps, and deletes the key again"},
      {.name = "double-delete-queued",
       .summary = "DEL, update SQL, and leave the second DEL to a delay queue.",
       .classic = Classic::double_delete_queued,
       .before = "deletes the key",
       .after = "queues a second delete",
       .helper = "Delay queue"},
      {.name = "write-through",
       .summary = "The gateway commits, invalidates and replies, and loads on a miss. No follower.",
       .mechanism = Mechanism::write_through,
       .after = "invalidates, in the gateway"},
      {.name = "write-behind",
       .summary = "The gateway queues the write in Redis, replies, and flushes in batches. No follower.",
       .mechanism = Mechanism::write_behind,
       .helper = "Flusher"},
      {.name = "log-delete",
       .summary = "A log reader deletes keys, with no gate and no lease.",
       .mechanism = Mechanism::log_delete,
       .helper = "Log reader"},
      {.name = "log-refresh",
       .summary = "A log reader SETs each new row, in commit order. Readers still fill on a miss.",
       .mechanism = Mechanism::log_refresh,
       .helper = "Log reader"},
      {.name = "lease",
       .summary = "Update SQL, then DEL. A fill needs a lease, which the DEL ends.",
       .mechanism = Mechanism::lease,
       .after = "deletes the key and its lease"},
      {.name = "freshet",
       .summary = "Update SQL. The follower invalidates, with gate and lease. Reads are at eventual.",
       .mechanism = Mechanism::follower,
       .helper = "Follower"},
      {.name = "freshet-latest",
       .summary = "The same, with reads at latest.",
       .mechanism = Mechanism::follower_latest,
       .helper = "Follower"},
  }};
  return kStrategies;
}

std::span<const Workload> all_workloads() {
  using enum Workload::Shape;
  // The volatile policies spare the watermark and the backlog, which have no TTL.
  static constexpr std::array<Workload, 6> kWorkloads{{
      {"writers-only", "Each thread checks one row and then writes it. Nobody refills the key.", writers_only},
      {"with-readers", "The same, but a miss refills the key, and other threads read it without rest.", with_readers},
      {"realistic", "Reads and writes of many keys, 80% of them to 20% of the keys. All fit in Redis.", many_keys},
      {"realistic-lru", "The same, with room for half of the keys, under volatile-lru.", many_keys, "volatile-lru"},
      {"realistic-lfu", "The same, with room for half of the keys, under volatile-lfu.", many_keys, "volatile-lfu"},
      {"ttl-sweep", "The realistic workload, run once for each TTL.", ttl_sweep},
  }};
  return kWorkloads;
}

}  // namespace freshet::lab
