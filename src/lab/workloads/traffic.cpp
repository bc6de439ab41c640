#include "lab/workloads/traffic.h"

#include <atomic>
#include <future>

#include "lab/workloads/histogram.h"
#include "lab/workloads/ledger.h"

namespace freshet::lab {
namespace {

/// What one thread has seen.
struct Tally {
  std::uint64_t checks = 0;
  std::uint64_t mismatches = 0;
  std::uint64_t stale_reads = 0;
  std::uint64_t unfilled_misses = 0;
  Histogram reads;
  Histogram writes;
  Histogram staleness;

  void add(const Tally& other) {
    checks += other.checks;
    mismatches += other.mismatches;
    stale_reads += other.stale_reads;
    unfilled_misses += other.unfilled_misses;
    reads.add(other.reads);
    writes.add(other.writes);
    staleness.add(other.staleness);
  }
};

Figures figures_of(const Tally& tally, const QueryInterceptor::Counts& counts, Duration elapsed) {
  const auto real = [](std::uint64_t count) { return static_cast<double>(count); };
  const double reads = real(tally.reads.count());
  const double writes = real(tally.writes.count());
  Figures figures;
  figures[Metric::checks] = real(tally.checks);
  figures[Metric::mismatches] = real(tally.mismatches);
  figures[Metric::reads] = reads;
  figures[Metric::writes] = writes;
  figures[Metric::stale_reads] = real(tally.stale_reads);
  figures[Metric::longest_staleness] = tally.staleness.longest();
  figures[Metric::p99_staleness] = tally.staleness.quantile(0.99);
  figures[Metric::hit_rate] = reads == 0 ? 0 : std::max(0.0, 1 - real(counts.loads + tally.unfilled_misses) / reads);
  figures[Metric::database_queries] = real(counts.queries);
  figures[Metric::queries_per_operation] = real(counts.queries) / std::max(1.0, reads + writes);
  figures[Metric::read_p50] = tally.reads.quantile(0.5);
  figures[Metric::read_p99] = tally.reads.quantile(0.99);
  figures[Metric::write_p50] = tally.writes.quantile(0.5);
  figures[Metric::write_p99] = tally.writes.quantile(0.99);
  figures[Metric::elapsed] = std::chrono::duration<double, std::milli>(elapsed).count();
  return figures;
}

class Traffic {
 public:
  Traffic(Site& site, Contender& contender, const TrafficPlan& plan)
      : site_(site), contender_(contender), plan_(plan), settings_(plan.settings) {}

  TrafficResult run() {
    site_.interceptor().slow_readers(settings_.reader_pause, std::uint64_t{settings_.seed} + plan_.run);
    if (plan_.warm_up > Millis(0)) play(plan_.warm_up, 0);
    const QueryInterceptor::Counts before = site_.interceptor().counts();
    const Tally tally = play(settings_.duration, 1);
    // What the helper has still to do is part of the cost.
    contender_.await_helper();
    const QueryInterceptor::Counts after = site_.interceptor().counts();
    const QueryInterceptor::Counts spent{after.loads - before.loads, after.queries - before.queries};
    TrafficResult result{figures_of(tally, spent, elapsed_), stale_rows()};
    result.figures[Metric::stale_at_end] = static_cast<double>(result.stale_rows.size());
    return result;
  }

 private:
  /// Starts all threads at once, and returns when they have ended.
  Tally play(Duration duration, unsigned phase) {
    const unsigned readers = plan_.shape == Workload::Shape::with_readers ? settings_.readers : 0;
    working_ = settings_.threads;
    std::vector<std::future<Tally>> threads;
    threads.reserve(settings_.threads + readers);
    // After them, so that if a thread cannot be made, the others are not left waiting.
    std::promise<Instant> start;
    const std::shared_future<Instant> started = start.get_future();
    for (unsigned thread = 0; thread < settings_.threads + readers; ++thread) {
      threads.push_back(std::async(std::launch::async, [this, started, duration, phase, thread] {
        try {
          return work(thread, phase, started.get(), duration);
        } catch (...) {
          failed_ = true;
          throw;
        }
      }));
    }
    start.set_value(now());
    Tally total;
    for (std::future<Tally>& thread : threads) total.add(thread.get());
    return total;
  }

  Tally work(unsigned thread, unsigned phase, Instant start, Duration duration) {
    Tally tally;
    if (thread >= settings_.threads) {
      while (goes_on() && working_ > 0) read(tally, 0);
      return tally;
    }
    if (plan_.shape == Workload::Shape::writers_only || plan_.shape == Workload::Shape::with_readers) {
      for (unsigned done = 0; done < settings_.writes && goes_on(); ++done) {
        check_the_row(tally);
        write(tally, 0);
      }
    } else {
      std::seed_seq seed{settings_.seed, plan_.run, phase, thread};
      mix(tally, std::mt19937_64(seed), start + duration);
    }
    if (--working_ == 0) elapsed_ = now() - start;
    return tally;
  }

  bool goes_on() const {
    site_.throw_if_stopped();
    return !failed_;
  }

  void mix(Tally& tally, std::mt19937_64 random, Instant end) {
    // However slow the machine, a run has something to report.
    constexpr unsigned kFewestOperations = 20;
    constexpr unsigned kCheckEvery = 20;
    std::bernoulli_distribution writes(settings_.write_share);
    for (unsigned done = 0; goes_on() && (done < kFewestOperations || now() < end); ++done) {
      const RowId row = popular_row(settings_.keys, random);
      if (writes(random)) {
        write(tally, row);
      } else if (const Version version = read(tally, row); tally.reads.count() % kCheckEvery == 1) {
        check(tally, row, version);
      }
    }
  }

  /// GET, then SELECT. A miss counts as a match.
  void check_the_row(Tally& tally) {
    const Instant began = now();
    const std::optional<Version> cached = contender_.peek(0);
    const bool refills = !cached && plan_.shape == Workload::Shape::with_readers;
    note_read(tally, 0, refills ? contender_.read(0) : cached, began);
    check(tally, 0, cached);
  }

  void check(Tally& tally, RowId row, std::optional<Version> cached) {
    ++tally.checks;
    const Version stored = site_.table().version(row);
    if (cached && *cached != stored) ++tally.mismatches;
  }

  Version read(Tally& tally, RowId row) {
    const Instant began = now();
    const Version version = contender_.read(row);
    note_read(tally, row, version, began);
    return version;
  }

  void note_read(Tally& tally, RowId row, std::optional<Version> version, Instant began) const {
    tally.reads.add(now() - began);
    const Duration staleness = version ? ledger_.staleness(row, *version, began) : Duration();
    tally.staleness.add(staleness);
    if (staleness > Duration()) ++tally.stale_reads;
    if (!version) ++tally.unfilled_misses;
  }

  void write(Tally& tally, RowId row) {
    const Instant began = now();
    const Version version = contender_.write(row);
    const Instant ended = now();
    ledger_.acknowledge(row, version, ended);
    tally.writes.add(ended - began);
  }

  std::vector<RowId> stale_rows() {
    const std::vector<Version> stored = site_.table().versions();
    std::vector<RowId> rows = ledger_.written_rows();
    std::erase_if(rows, [&](RowId row) { return site_.cached(row).value_or(stored.at(row)) == stored.at(row); });
    return rows;
  }

  Site& site_;
  Contender& contender_;
  const TrafficPlan& plan_;
  const LoadSettings& settings_;
  Ledger ledger_;
  std::atomic<unsigned> working_ = 0;  ///< Threads that have yet to end, but for those that only read.
  std::atomic<bool> failed_ = false;
  Duration elapsed_{};
};

}  // namespace

RowId popular_row(RowId keys, std::mt19937_64& random) {
  const RowId hot = keys / 5;
  const bool is_hot = std::bernoulli_distribution(0.8)(random);
  return std::uniform_int_distribution<RowId>(is_hot ? 0 : hot, (is_hot ? hot : keys) - 1)(random);
}

TrafficResult run_traffic(Site& site, Contender& contender, const TrafficPlan& plan) {
  return Traffic(site, contender, plan).run();
}

}  // namespace freshet::lab
