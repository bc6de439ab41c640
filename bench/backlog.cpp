// Both readers decode the same log from the same point, one after the other. Each clock starts just before the
// reader's process does, so it includes starting and connecting. pg_recvlogical's stops when it exits at the backlog's
// end, and Freshet's when the watermark covers that end, by when every key must be gone.

#include <fmt/core.h>

#include "base/log.h"
#include "bench/benchmarks.h"
#include "bench/rig.h"
#include "bench/usage.h"
#include "postgres/syntax.h"
#include "sandbox/poll_until.h"

namespace freshet::bench {
namespace {

constexpr std::int64_t kBacklogTransactions = 30'000;
constexpr std::int64_t kRowsInATransaction = 10;
constexpr double kLeastRatio = 0.9;
constexpr int kBacklogMegabytes = 64;

/// Servers on which a backlog waits in two slots.
class Backlog {
 public:
  explicit Backlog(std::int64_t transactions)
      : transactions_(transactions),
        rig_({.rows = transactions * kRowsInATransaction}),
        start_(rig_.watermark().resume) {
    rig_.database().query("select pg_copy_logical_replication_slot($1, 'peer')", {std::string(kSourceName)});
    rig_.database().execute(
        fmt::format("do $$ begin for step in 1..{0} loop"
                    " update item set version = version + 1 where id between (step - 1) * {1} + 1 and step * {1};"
                    " commit; end loop; end $$",
                    transactions, kRowsInATransaction),
        kPatience);
    end_ = rig_.end_of_log();
  }

  Duration drain_with_freshet() {
    const Instant began = now();
    rig_.start_follower();
    rig_.await_watermark(end_);
    const Duration taken = now() - began;
    rig_.require_keys_gone();
    rig_.require_exact_deletes();
    follower_memory_ = peak_memory(rig_.follower_pid());
    rig_.stop_follower();
    return taken;
  }

  Duration drain_with_peer() {
    const sandbox::PostgresServer& server = rig_.database_server();
    const sandbox::ProcessOptions command{
        .arguments = {server.program("pg_recvlogical"), "--dbname=" + server.url(), "--slot=peer", "--start",
                      "--no-loop", "--file=/dev/null", "--startpos=" + postgres::format_lsn(start_),
                      "--endpos=" + postgres::format_lsn(end_.offset), "--option=proto_version=1",
                      fmt::format("--option=publication_names={}", kSourceName), "--option=messages=true"}};
    const Instant began = now();
    const sandbox::Finished finished = sandbox::run_program(command, kPatience);
    const Duration taken = now() - began;
    if (finished.status != 0) throw Error("pg_recvlogical failed:\n" + finished.err);
    if (!sandbox::poll_until([this] { return decoded_for_peer() >= transactions_; }, std::chrono::seconds(10))) {
      throw Error(fmt::format("pg_recvlogical read {} of {} transactions", decoded_for_peer(), transactions_));
    }
    return taken;
  }

  /// The peak of the follower that drained it, second deletes included.
  std::uint64_t follower_memory() const { return follower_memory_; }

 private:
  std::int64_t decoded_for_peer() {
    return rig_.database()
        .query("select total_txns from pg_stat_replication_slots where slot_name = 'peer'")
        .number(0, 0);
  }

  std::int64_t transactions_;
  Rig rig_;
  protocol::Offset start_;
  protocol::Position end_;
  std::uint64_t follower_memory_ = 0;
};

/// "median (least to most)".
std::string median_and_spread(const std::vector<double>& samples, int decimals) {
  return fmt::format("{1:.{0}f} ({2:.{0}f} to {3:.{0}f})", decimals, quantile(samples, 0.5), quantile(samples, 0),
                     quantile(samples, 1));
}

}  // namespace

Figures backlog(const Options& options) {
  const std::int64_t transactions = options.scaled(kBacklogTransactions);
  const std::int64_t rows = transactions * kRowsInATransaction;
  std::vector<double> rates;
  std::vector<double> peer_rates;
  std::vector<double> ratios;
  std::uint64_t memory = 0;
  for (int round = 1; round <= options.rounds; ++round) {
    Backlog waiting(transactions);
    // Whoever goes second finds warmer caches. Of an odd number of rounds, the peer gets the extra one.
    const bool freshet_first = round % 2 == 1;
    const Duration first = freshet_first ? waiting.drain_with_freshet() : waiting.drain_with_peer();
    const Duration second = freshet_first ? waiting.drain_with_peer() : waiting.drain_with_freshet();
    const Duration taken = freshet_first ? first : second;
    const Duration peer_taken = freshet_first ? second : first;
    log::info("round {}: Freshet took {}, pg_recvlogical {}", round, format_duration(taken),
              format_duration(peer_taken));
    rates.push_back(static_cast<double>(rows) / in_seconds(taken));
    peer_rates.push_back(static_cast<double>(rows) / in_seconds(peer_taken));
    ratios.push_back(rates.back() / peer_rates.back());
    memory = std::max(memory, waiting.follower_memory());
  }
  return {{.name = fmt::format("backlog of {} rows: rows/s", rows),
           .value = median_and_spread(rates, 0),
           .peer = "pg_recvlogical " + median_and_spread(peer_rates, 0),
           .ratio = median_and_spread(ratios, 2),
           .target = fmt::format("ratio >= {}", kLeastRatio),
           .met = quantile(ratios, 0.5) >= kLeastRatio},
          memory_figure("backlog: peak memory", memory, kBacklogMegabytes)};
}

}  // namespace freshet::bench
