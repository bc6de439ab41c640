#include <fmt/core.h>
#include <freshet/freshet.h>

#include <future>
#include <thread>

#include "base/error.h"
#include "bench/benchmarks.h"
#include "sandbox/redis_server.h"

namespace freshet::bench {

Figures waiter(const Options& options) {
  const sandbox::RedisServer server;
  const Cache loading({.redis_url = server.url()});
  const Cache waiting({.redis_url = server.url()});
  std::vector<double> loader_delays;
  std::vector<double> waiter_delays;
  for (std::int64_t round = 0; round < options.scaled(500); ++round) {
    const std::string key = std::to_string(round);
    std::future<Instant> woken;
    Instant loaded;
    loading.get(key, [&](const Miss&) {
      woken = std::async(std::launch::async, [&] {
        waiting.get(key, [](const Miss&) -> Value { throw Error("the waiter loaded the key too"); });
        return now();
      });
      // It varies, so that a waiter which polled would be met in every phase.
      std::this_thread::sleep_for(Millis(20) + Micros(round * 37 % 4000));
      loaded = now();
      return "value";
    });
    loader_delays.push_back(1000 * in_seconds(now() - loaded));
    waiter_delays.push_back(1000 * in_seconds(woken.get() - loaded));
  }
  Figures figures;
  for (const int percent : {50, 99}) {
    const double delay = quantile(waiter_delays, percent / 100.0);
    const double peer = quantile(loader_delays, percent / 100.0);
    figures.push_back({.name = fmt::format("from a load to its waiter, p{}", percent),
                       .value = fmt::format("{:.2f} ms", delay),
                       .peer = fmt::format("the loading reader {:.2f} ms", peer),
                       .ratio = fmt::format("{:.2f}", delay / peer),
                       .target = percent == 50 ? "<= 2" : "",
                       .met = percent != 50 || delay <= 2 * peer});
  }
  return figures;
}

}  // namespace freshet::bench
