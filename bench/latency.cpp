// All sides are timed alike: from just before the UPDATE is sent until another thread has read Redis's notice that the
// key was deleted.

#include <fmt/core.h>

#include <array>
#include <future>
#include <random>
#include <thread>

#include "bench/benchmarks.h"
#include "bench/binlog_rig.h"
#include "bench/deletion_feed.h"
#include "bench/npm_reader.h"
#include "bench/rig.h"

namespace freshet::bench {
namespace {

struct Pace {
  std::string_view name;
  std::int64_t updates = 0;  ///< Of one turn.
  Micros mean_pause{0};
  double most_median_ratio = 0;
  double most_p99_ratio = 0;
};

enum class Deleter : std::uint8_t { freshet, npm, writer };

/// Node compiles its hot code during these, so they are not counted.
constexpr std::int64_t kWarmingUpdates = 2000;
constexpr Micros kBusyPause{500};

/// Updates each row only once, so that no second delete can pass for a first.
class Updates {
 public:
  explicit Updates(BaseRig& rig) : rig_(rig) {}

  /// Adds the milliseconds that each update of one turn took.
  void take_turn(Deleter deleter, const Pace& pace, std::vector<double>& milliseconds) {
    std::optional<NpmReader> reader;
    if (deleter == Deleter::npm) reader.emplace(rig_.cache_url(), rig_.mark_for_peer()).follow();
    if (deleter == Deleter::freshet) {
      rig_.start_follower();
      rig_.settle();
    }
    run(deleter, kWarmingUpdates, kBusyPause);
    std::ranges::copy(run(deleter, pace.updates, pace.mean_pause), std::back_inserter(milliseconds));
    if (deleter == Deleter::freshet) rig_.stop_follower();
  }

 private:
  std::vector<double> run(Deleter deleter, std::int64_t count, Micros mean_pause) {
    DeletionFeed feed(rig_.cache());
    auto heard = std::async(std::launch::async, [&feed, first = next_, count] {
      return feed.await(count, 1, [first](std::string_view key) { return id_in(key) - first; });
    });
    // Uneven pauses keep the updates from falling into step with a reader's timers.
    std::uniform_int_distribution<Micros::rep> pause(0, 2 * mean_pause.count());
    std::vector<Instant> sent;
    Instant due = now();
    for (; std::ssize(sent) < count; ++next_) {
      due += Micros(pause(random_));
      std::this_thread::sleep_until(due);
      sent.push_back(now());
      rig_.update(next_);
      if (deleter == Deleter::writer) rig_.cache().call({"DEL", BaseRig::key(next_)});
    }
    if (now() > due + count * mean_pause / 10 + Millis(100)) throw Error("the writer could not keep its pace");
    std::vector<double> milliseconds;
    for (const Instant gone : heard.get()) milliseconds.push_back(1000 * in_seconds(gone - sent[milliseconds.size()]));
    return milliseconds;
  }

  BaseRig& rig_;
  std::int64_t next_ = 1;
  std::minstd_rand random_{std::random_device()()};
};

std::array<Pace, 2> paces(const Options& options, double most_busy_median_ratio = 1) {
  return {{{"200 updates/s", options.scaled(1000), Millis(5), 1.2, 1.2},
           {"2000 updates/s", options.scaled(6000), kBusyPause, most_busy_median_ratio, 1}}};
}

RigOptions rows_for_all_turns(const Options& options) {
  std::int64_t rows = 0;
  for (const Pace& pace : paces(options)) rows += (kWarmingUpdates + pace.updates) * 3 * options.rounds;
  return {.rows = rows};
}

Figures time_deleters(BaseRig& rig, std::string_view server, const Options& options, double most_busy_median_ratio) {
  Updates updates(rig);
  Figures figures;
  for (const Pace& pace : paces(options, most_busy_median_ratio)) {
    std::array<std::vector<double>, 3> times;
    for (int round = 0; round < options.rounds; ++round) {
      for (const Deleter deleter : {Deleter::writer, Deleter::npm, Deleter::freshet})
        updates.take_turn(deleter, pace, times.at(static_cast<std::size_t>(deleter)));
    }
    for (const int percentile : {50, 99}) {
      const auto at = [&](Deleter deleter) {
        return quantile(times.at(static_cast<std::size_t>(deleter)), percentile / 100.0);
      };
      const double ratio = at(Deleter::freshet) / at(Deleter::npm);
      const double most_ratio = percentile == 50 ? pace.most_median_ratio : pace.most_p99_ratio;
      figures.push_back({.name = fmt::format("{} latency at {}: p{}", server, pace.name, percentile),
                         .value = fmt::format("{:.2f} ms", at(Deleter::freshet)),
                         .peer = fmt::format("the npm reader {:.2f} ms (the writer's own DEL {:.2f})", at(Deleter::npm),
                                             at(Deleter::writer)),
                         .ratio = fmt::format("{:.2f}", ratio),
                         .target = fmt::format("<= {}", most_ratio),
                         .met = ratio <= most_ratio});
    }
  }
  rig.start_follower();
  rig.require_exact_deletes();
  return figures;
}

}  // namespace

Figures latency(const Options& options) {
  Rig rig(rows_for_all_turns(options));
  return time_deleters(rig, "PostgreSQL", options, 1);
}

Figures binlog_latency(const Options& options) {
  Figures figures;
  for (const mysql::Flavour flavour : BinlogRig::flavours()) {
    BinlogRig rig(flavour, rows_for_all_turns(options));
    // The peer has no gate, which costs MariaDB more.
    const double most_ratio = flavour == mysql::Flavour::mariadb ? 1.8 : 1.3;
    std::ranges::move(time_deleters(rig, name_of(flavour), options, most_ratio), std::back_inserter(figures));
  }
  return figures;
}

}  // namespace freshet::bench
