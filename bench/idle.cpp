#include <fmt/core.h>

#include <thread>

#include "bench/benchmarks.h"
#include "bench/rig.h"
#include "bench/usage.h"

namespace freshet::bench {
namespace {

constexpr double kIdlePercentLimit = 1;

Figure idle_figure(Duration period, bool ddl_trigger) {
  Rig rig({.rows = 1, .ddl_trigger = ddl_trigger});
  rig.start_follower();
  rig.settle();

  const Instant began = now();
  const Duration used_before = cpu_time(rig.follower_pid());
  std::this_thread::sleep_for(period);
  const Duration used = cpu_time(rig.follower_pid()) - used_before;
  const double percent = 100 * in_seconds(used) / in_seconds(now() - began);

  // A follower that had hung would be the cheapest of all.
  rig.update(1);
  rig.require_exact_deletes();

  return {.name = fmt::format("idle for {}, {} DDL trigger: CPU", format_duration(period), ddl_trigger ? "with" : "no"),
          .value = fmt::format("{:.2f}% of a core", percent),
          .target = fmt::format("< {}%", kIdlePercentLimit),
          .met = percent < kIdlePercentLimit};
}

}  // namespace

Figures idle(const Options& options) {
  const Millis period(options.scaled(30'000));
  return {idle_figure(period, true), idle_figure(period, false)};
}

}  // namespace freshet::bench
