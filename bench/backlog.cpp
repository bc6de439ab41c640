#include "bench/backlog.h"

#include <fmt/core.h>

#include "base/log.h"
#include "bench/usage.h"

namespace freshet::bench {
namespace {

constexpr int kBacklogMegabytes = 64;

}  // namespace

Drain drain_with_freshet(Backlog& backlog) {
  BaseRig& rig = backlog.rig();
  const Instant began = rig.resume_follower();
  rig.await_watermark(backlog.end());
  Drain drain{.backlog = now() - began};
  rig.require_keys_gone();
  rig.update(1);
  rig.await_watermark(rig.end_of_log());
  drain.live = now() - began;
  rig.require_exact_deletes();
  drain.memory = peak_memory(rig.follower_pid());
  rig.stop_follower();
  return drain;
}

Figures run_race(const BacklogRace& race, const Options& options) {
  const std::int64_t transactions = options.scaled(race.transactions);
  const std::int64_t rows = transactions * kRowsInATransaction;
  const auto rate_of = [rows](Duration taken) { return static_cast<double>(rows) / in_seconds(taken); };
  std::vector<double> rates;
  std::vector<double> live_rates;
  std::vector<std::vector<double>> peer_rates(race.peers.size());
  std::uint64_t memory = 0;
  for (int round = 1; round <= options.rounds; ++round) {
    const std::unique_ptr<Backlog> waiting = race.make(transactions);
    const auto run_peers = [&] {
      for (std::size_t peer = 0; peer < race.peers.size(); ++peer)
        peer_rates[peer].push_back(rate_of(waiting->drain_with_peer(peer)));
    };
    // Whoever goes later finds warmer caches. Of an odd number of rounds, the peers get the extra one.
    if (round % 2 == 0) run_peers();
    const Drain drain = drain_with_freshet(*waiting);
    if (round % 2 == 1) run_peers();
    log::info("round {}: Freshet took {}", round, format_duration(drain.backlog));
    rates.push_back(rate_of(drain.backlog));
    live_rates.push_back(rate_of(drain.live));
    memory = std::max(memory, drain.memory);
  }
  const std::string name = fmt::format("{} backlog of {} rows", race.server, rows);
  Figures figures;
  for (std::size_t peer = 0; peer < race.peers.size(); ++peer)
    figures.push_back(rate_figure(name, rates, race.peers[peer].name, peer_rates[peer], race.peers[peer].least_ratio));
  figures.push_back(rate_figure(name + ", and a later commit", live_rates, "without that", rates, 0));
  figures.push_back(memory_figure(name + ": peak memory", memory, kBacklogMegabytes));
  return figures;
}

Duration time_peer(const std::vector<std::string>& command) {
  const Instant began = now();
  const os::Finished finished = os::run_program({.arguments = command}, kPatience);
  const Duration taken = now() - began;
  if (finished.status != 0) throw Error(command.front() + " failed:\n" + finished.err);
  return taken;
}

}  // namespace freshet::bench
