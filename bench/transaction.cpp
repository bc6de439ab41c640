#include <fmt/core.h>

#include "bench/benchmarks.h"
#include "bench/rig.h"
#include "bench/usage.h"

namespace freshet::bench {

Figures transaction(const Options& options) {
  constexpr int kLimitMegabytes = 128;
  const std::int64_t rows = options.scaled(5'000'000);
  Rig rig({.rows = rows, .cached_every = 100});
  rig.start_follower();
  rig.settle();

  const Instant sent = now();
  rig.database().execute("update item set version = version + 1 where id >= 1", kPatience);
  const Instant committed = now();
  rig.await_watermark(rig.end_of_log());
  const Instant applied = now();
  rig.require_keys_gone();
  rig.require_exact_deletes();

  return {memory_figure(fmt::format("transaction of {} rows: peak memory", rows), peak_memory(rig.follower_pid()),
                        kLimitMegabytes),
          {.name = "transaction: commit to watermark",
           .value = fmt::format("{:.1f} s", in_seconds(applied - committed)),
           .peer = fmt::format("the UPDATE itself {:.1f} s", in_seconds(committed - sent)),
           .ratio = fmt::format("{:.2f}", in_seconds(applied - committed) / in_seconds(committed - sent))}};
}

}  // namespace freshet::bench
