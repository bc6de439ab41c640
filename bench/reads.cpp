// A hit and its peer take turns in short slices, so that both meet the same noise.

#include <fmt/format.h>
#include <freshet/freshet.h>
#include <freshet/sql.h>

#include <atomic>
#include <ctime>
#include <deque>
#include <future>
#include <latch>
#include <random>
#include <thread>

#include "base/text.h"
#include "bench/benchmarks.h"
#include "bench/rig.h"
#include "model/guard.h"
#include "os/poll_until.h"
#include "redis/store/commands.h"

namespace freshet::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kReadRows = 10'000;
constexpr std::size_t kNearMemory = 16'000'000;
constexpr Duration kSlice = 100ms;
constexpr Duration kWriteEvery = 2ms;

/// Reads one row. Each thread has a number of its own, from zero.
using Reading = std::function<void(std::size_t thread, std::int64_t id)>;

double reads_a_second(const Reading& reading, std::size_t threads) {
  std::atomic<bool> over = false;
  std::latch started(static_cast<std::ptrdiff_t>(threads + 1));
  std::vector<std::future<std::int64_t>> counts;
  counts.reserve(threads);
  for (std::size_t thread = 0; thread < threads; ++thread) {
    counts.push_back(std::async(std::launch::async, [&, thread] {
      std::minstd_rand random(std::random_device{}());
      std::uniform_int_distribution<std::int64_t> ids(1, kReadRows);
      std::int64_t count = 0;
      for (started.arrive_and_wait(); !over; ++count) reading(thread, ids(random));
      return count;
    }));
  }
  const Instant began = now();
  started.arrive_and_wait();
  std::this_thread::sleep_for(kSlice);
  over = true;
  std::int64_t total = 0;
  for (std::future<std::int64_t>& count : counts) total += count.get();
  return static_cast<double>(total) / in_seconds(now() - began);
}

/// The median rate of each of `readings`.
std::vector<double> take_turns(const std::vector<Reading>& readings, std::size_t threads, const Options& options) {
  std::vector<std::vector<double>> rates(readings.size());
  for (const Reading& reading : readings) reads_a_second(reading, threads);
  for (std::int64_t turn = 0; turn < options.scaled(60); ++turn) {
    for (std::size_t index = 0; index < readings.size(); ++index) {
      rates[index].push_back(reads_a_second(readings[index], threads));
    }
  }
  std::vector<double> medians;
  medians.reserve(rates.size());
  for (const std::vector<double>& samples : rates) medians.push_back(quantile(samples, 0.5));
  return medians;
}

/// A rig with a running follower, every row cached, and the library with every default.
class Library {
 public:
  explicit Library(std::size_t near_memory = 0)
      : cache_({.redis_url = rig.cache_url(), .position = database_.position_source(), .near_memory = near_memory}) {
    rig.start_follower();
    rig.settle();
  }

  Reading at(const Freshness& freshness) {
    return [this, options = ReadOptions{freshness}](std::size_t, std::int64_t id) {
      const auto load = [this, id](const Miss& miss) {
        return database_.rows(miss, "select name from item where id = :id", {{"id", std::to_string(id)}}).at(0).at(0);
      };
      cache_.get(Rig::key(id), load, options);
    };
  }

  void cache_every_row() {
    rig.settle();
    const Reading reading = at(Freshness::eventual());
    for (std::int64_t id = 1; id <= kReadRows; ++id) reading(0, id);
    hit_rate();
  }

  /// The share of the reads since the last call that were hits.
  double hit_rate() {
    const Counters before = std::exchange(counted_, cache_.counters());
    if (counted_.errors != 0) throw Error("the library worked around a failure");
    const auto hits = static_cast<double>(counted_.hits - before.hits);
    return hits / (hits + static_cast<double>(counted_.misses + counted_.bypasses - before.misses - before.bypasses));
  }

  /// Reads every row until all are near hits.
  void copy_every_row() {
    const Reading reading = at(Freshness::eventual());
    const auto are_all_near = [&] {
      const std::uint64_t before = near_hits();
      for (std::int64_t id = 1; id <= kReadRows; ++id) reading(0, id);
      return near_hits() - before == kReadRows;
    };
    if (!os::poll_until(are_all_near, 20s)) throw Error("the near cache did not take every row");
    hit_rate();
  }

  std::uint64_t near_hits() const { return cache_.near_counters().hits; }

  Rig rig{{.rows = kReadRows}};

 private:
  sql::Database database_{{.url = rig.database_server().url()}};
  Cache cache_;
  Counters counted_;
};

Figure rate_figure(std::string name, double rate, double hit_rate, std::string_view peer, double peer_rate) {
  return {.name = std::move(name),
          .value = fmt::format("{:.0f}/s, {:.1f}% hits", rate, 100 * hit_rate),
          .peer = fmt::format("{} {:.0f}/s", peer, peer_rate),
          .ratio = fmt::format("{:.2f}", rate / peer_rate)};
}

/// Updates random rows at a steady pace. Returns how many a second.
double write_until(const std::atomic<bool>& over, Rig& rig) {
  std::minstd_rand random(std::random_device{}());
  const Instant began = now();
  int writes = 0;
  for (; !over; std::this_thread::sleep_until(began + ++writes * kWriteEvery)) {
    rig.update(std::uniform_int_distribution<std::int64_t>(1, kReadRows)(random));
  }
  return writes / in_seconds(now() - began);
}

Figures latest_reads(const Options& options, std::size_t near_memory, const std::vector<std::size_t>& thread_counts) {
  Library library(near_memory);
  library.rig.database().execute(
      fmt::format("create table store (id int primary key, name text); insert into store select g, g from "
                  "generate_series(1, 500) g;"
                  "create table stock (item bigint, store int, quantity int, primary key (item, store));"
                  "insert into stock select i, (i * 7 + s * 41) % 500 + 1, s from generate_series(1, {}) i, "
                  "generate_series(1, 10) s;"
                  "analyze",
                  kReadRows));
  Figures figures;
  for (const std::size_t threads : thread_counts) {
    std::deque<postgres::Connection> connections;
    while (connections.size() < threads) {
      connections.emplace_back(postgres::ConnectOptions{.url = library.rig.database_server().url()});
    }
    const auto prepared = [&](const std::string& sql) -> Reading {
      return [&connections, sql](std::size_t thread, std::int64_t id) {
        if (connections[thread].query_often(sql, {std::to_string(id)}).rows() == 0) throw Error("a query found no row");
      };
    };
    const std::vector<Reading> readings{
        library.at(Freshness::latest()), prepared("select name from item where id = $1"),
        prepared("select i.name, s.name, quantity from item i join stock on item = i.id join store s on s.id = store"
                 " where i.id = $1")};
    for (const bool writing : {false, true}) {
      library.cache_every_row();
      if (near_memory > 0) library.copy_every_row();
      std::atomic<bool> over = !writing;
      std::future<double> writes = std::async(std::launch::async, write_until, std::cref(over), std::ref(library.rig));
      std::future<std::vector<double>> turns = std::async(std::launch::async, take_turns, readings, threads, options);
      turns.wait();
      over = true;
      const std::vector<double> rates = turns.get();
      const std::string name = fmt::format("latest{}, {}, {:.0f} writes/s", near_memory > 0 ? ", near" : "",
                                           counted(threads, "thread"), writes.get());
      const double hit_rate = library.hit_rate();
      figures.push_back(rate_figure(name, rates[0], hit_rate, "primary key", rates[1]));
      if (const double target = writing ? 0.4 : 0.8; threads == 1 && near_memory > 0) {
        figures.back().target = fmt::format(">= {}", target);
        figures.back().met = rates[0] >= target * rates[1];
      }
      figures.push_back(rate_figure(name, rates[0], hit_rate, "three-table join", rates[2]));
    }
  }
  return figures;
}

}  // namespace

Figures hits(const Options& options) {
  Library library;
  Figures figures;
  for (const std::size_t threads : {1U, 32U}) {
    std::deque<redis::Connection> connections;
    while (connections.size() < threads) connections.emplace_back(library.rig.cache().endpoint());
    const Reading get = [&](std::size_t thread, std::int64_t id) { connections[thread].call({"GET", Rig::key(id)}); };
    // What `within` sends, with none of the library around it.
    const Reading commands = [&, mark = redis::watermark_key(kSourceName)](std::size_t thread, std::int64_t id) {
      const std::string key = Rig::key(id);
      connections[thread].run(redis::Pipeline().add({"MGET", key, model::guard_key(key), mark}).add({"TIME"}));
    };
    const std::vector<double> rates = take_turns(
        {get, library.at(Freshness::eventual()), library.at(Freshness::within(1s)), commands}, threads, options);
    const double hit_rate = library.hit_rate();
    if (hit_rate < 0.999) throw Error(fmt::format("only {:.1f}% of the reads were hits", 100 * hit_rate));
    for (const std::size_t index : {1U, 2U}) {
      const std::string name = fmt::format("{}, {}", index == 1 ? "eventual" : "within 1s", counted(threads, "thread"));
      Figure& figure = figures.emplace_back(rate_figure(name, rates[index], hit_rate, "bare GET", rates[0]));
      figure.target = ">= 0.9";
      figure.met = rates[index] >= 0.9 * rates[0];
    }
    figures.push_back(rate_figure(fmt::format("within's commands alone, {}", counted(threads, "thread")), rates[3], 1,
                                  "bare GET", rates[0]));
  }
  return figures;
}

Figures near_hits(const Options& options) {
  Library library(kNearMemory);
  library.copy_every_row();
  redis::Connection connection(library.rig.cache().endpoint());
  const Reading get = [&](std::size_t, std::int64_t id) { connection.call({"GET", Rig::key(id)}); };
  const Reading hit = library.at(Freshness::within(1s));
  const std::vector<double> rates = take_turns({get, hit}, 1, options);
  Figures figures{rate_figure("near: within 1s, 1 thread", rates[1], library.hit_rate(), "bare GET", rates[0])};
  figures.back().target = ">= 100";
  figures.back().met = rates[1] >= 100 * rates[0];

  // Threads beyond the cores take turns, so what each gets of a core is not the cache's doing.
  constexpr std::array<std::size_t, 3> kThreads{1, 2, 32};
  std::array<std::vector<double>, kThreads.size()> nanoseconds;
  for (std::int64_t turn = 0; turn < options.scaled(30); ++turn) {
    for (std::size_t index = 0; index < kThreads.size(); ++index) {
      const std::pair before(std::clock(), library.near_hits());
      reads_a_second(hit, kThreads.at(index));
      const double seconds = static_cast<double>(std::clock() - before.first) / CLOCKS_PER_SEC;
      nanoseconds.at(index).push_back(1e9 * seconds / static_cast<double>(library.near_hits() - before.second));
    }
  }
  const double alone = quantile(nanoseconds.front(), 0.5);
  for (std::size_t index = 1; index < kThreads.size(); ++index) {
    const double each = quantile(nanoseconds.at(index), 0.5);
    figures.push_back({.name = fmt::format("near: CPU time for a hit, {} threads", kThreads.at(index)),
                       .value = fmt::format("{:.0f} ns", each),
                       .peer = fmt::format("one thread {:.0f} ns", alone),
                       .ratio = fmt::format("{:.2f}", each / alone),
                       .target = "<= 1",
                       .met = each <= alone});
  }
  return figures;
}

Figures latest(const Options& options) {
  Figures figures = latest_reads(options, kNearMemory, {1, 32});
  std::ranges::move(latest_reads(options, 0, {1}), std::back_inserter(figures));
  return figures;
}

}  // namespace freshet::bench
