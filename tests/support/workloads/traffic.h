#pragma once

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <random>
#include <set>

#include "support/library.h"
#include "support/workloads/history.h"

namespace freshet::support {

inline constexpr int kAccounts = 40;

/// The table `account`, whose rows count their own updates, and the record of what was done to them.
struct Ledger {
  /// Updates a row on a connection of its own, and returns the new version.
  using Writer = std::function<History::Version(int row)>;

  static std::string key(int row) { return fmt::format("account:{}", row); }

  static std::string table_statements() {
    std::string sql = "create table account (id int primary key, version bigint not null); insert into account values ";
    for (int row = 0; row < kAccounts; ++row) sql += fmt::format("{}({}, 0)", row == 0 ? "" : ",", row);
    return sql;
  }

  void update(const Writer& writer, int row) { history.committed(row, writer(row)); }

  void record(History::Read read, const std::function<Value()>& get) {
    read.began = now();
    read.version = std::stoll(get().value());
    read.ended = now();
    history.add(read);
  }

  BaseDeployment& servers;
  std::function<Writer()> connect;
  History history;
};

/// Two writers in plain SQL, and six readers at every level, in several Caches, of which one has a near cache.
class Traffic {
 public:
  /// `load` gives the version of the account :id, and then "t" if it ran on a replica.
  Traffic(Ledger& ledger, const std::string& replica_url, std::string load)
      : ledger_(ledger), load_(std::move(load)), database_(patient_database(ledger.servers.source_url, {replica_url})) {
    Options options = patient_options(ledger.servers.redis_url);
    options.position = database_.position_source();
    options.follower_wait = Millis(100);
    Options near = options;
    near.near_memory = std::size_t{1} << 20U;
    caches_ = {Cache(options), Cache(near), Cache(options)};
    writers_ = {ledger.connect(), ledger.connect()};
    // Whether the follower reaches a barrier before the reader gives up must not depend on the machine's speed.
    options.position = [this] {
      Position barrier = database_.position();
      ledger_.servers.sync();
      return barrier;
    };
    in_step_.emplace(options);
  }

  /// Prints a line of hit rates, and returns the number of writes.
  int run(std::string_view phase, int reads) {
    Tally tally{.all = reads, .left = reads};
    take_token();
    std::vector<std::future<void>> threads;
    threads.reserve(8);
    for (int writer = 0; writer < 2; ++writer) {
      threads.push_back(std::async(std::launch::async, &Traffic::write, this, std::ref(tally), ++seed_));
    }
    for (int reader = 0; reader < 6; ++reader) {
      threads.push_back(std::async(std::launch::async, &Traffic::read, this, std::ref(tally), ++seed_));
    }
    for (std::future<void>& thread : threads) thread.get();

    std::array<double, 4> rates{};
    for (std::size_t level = 0; level < rates.size(); ++level)
      rates[level] = 100.0 * tally.hits[level] / tally.reads[level];
    fmt::print(
        "{:<18} {:>6} reads, {:>4} writes, {:>4} loads from the replica; hits: eventual {:.1f}%, within {:.1f}%, "
        "after {:.1f}%, latest {:.1f}%\n",
        phase, reads, tally.writes.load(), tally.from_replica.load(), rates[0], rates[1], rates[2], rates[3]);
    EXPECT_GT(tally.writes, 0) << phase;
    from_replica += tally.from_replica;
    return tally.writes;
  }

  /// As run(), with a follower that is well. Fails the test if a write costs more than one load: with a write for each
  /// 100 reads, that is 99% hits. Only the loads of readers who gave up waiting for the follower are not counted.
  void run_expecting_hits(std::string_view phase, int reads) {
    SCOPED_TRACE(phase);
    expect_only_changed_rows_to_load();
    const std::uint64_t misses_before = misses();
    const std::uint64_t term = ledger_.servers.watermark().term;
    const std::uint64_t near_hits = caches_[kNear].near_counters().hits;
    const int writes = run(phase, reads);
    EXPECT_GT(caches_[kNear].near_counters().hits, near_hits);
    // A follower that the machine has stalled for seconds begins a new term, and repeats deletes.
    const auto replays = static_cast<int>(ledger_.servers.watermark().term - term);
    EXPECT_LE(static_cast<int>(misses() - misses_before), writes + replays * (writes + kAccounts));
    EXPECT_EQ(caches_[kOnlyEventual].counters().bypasses, 0) << "A reader did not wait for another's load.";

    // The watermark must also move with no `sync` to push it.
    for (const Freshness& freshness : {Freshness::latest(), Freshness::within(kBound)})
      EXPECT_TRUE(eventually([&] { return rows_loaded(caches_[0], freshness).empty(); }));
  }

  int from_replica = 0;

 private:
  using Level = model::Level::Kind;

  static constexpr int kReadsForAWrite = 100;
  static constexpr std::size_t kNear = 1;
  static constexpr std::size_t kOnlyEventual = 2;  ///< The Cache that never has the follower to wait for.
  static constexpr Millis kBound = Millis(250);

  struct Tally {
    int all = 0;
    std::atomic<int> left;
    std::atomic<int> writes = 0;
    std::atomic<int> from_replica = 0;
    std::array<std::atomic<int>, 4> reads{};
    std::array<std::atomic<int>, 4> hits{};
  };
  struct Token {
    Instant asked;
    Position position;
  };

  std::uint64_t misses() const {
    std::uint64_t sum = 0;
    for (const Cache& cache : caches_) sum += cache.counters().misses;
    return sum;
  }

  /// Reads every row, and returns those that were no hits.
  std::set<int> rows_loaded(const Cache& cache, const Freshness& freshness) {
    Keys keys;
    for (int row = 0; row < kAccounts; ++row) keys.push_back(Ledger::key(row));
    std::set<int> rows;
    const auto load = [&](const std::vector<Miss>& missed) {
      std::vector<Value> values;
      for (const Miss& miss : missed) {
        const auto row = static_cast<int>(std::ranges::find(keys, miss.key) - keys.begin());
        rows.insert(row);
        values.push_back(database_.rows(miss, load_, {{"id", std::to_string(row)}}).at(0).at(0));
      }
      return values;
    };
    cache.get_many(keys, load, {freshness});
    return rows;
  }

  /// At each level, step by step. It leaves every row cached, and no delete to come.
  void expect_only_changed_rows_to_load() {
    ledger_.servers.sync();
    rows_loaded(*in_step_, Freshness::eventual());
    for (int level = 0; level < 4; ++level) {
      const std::set changed{level, level + 10};
      for (const int row : changed) ledger_.update(writers_[0], row);
      const std::array levels{Freshness::eventual(), Freshness::within(std::chrono::hours(1)),
                              Freshness::after(database_.position()), Freshness::latest()};
      const Freshness& freshness = levels.at(static_cast<std::size_t>(level));
      ledger_.servers.sync();
      EXPECT_EQ(rows_loaded(*in_step_, freshness), changed) << "at level " << level;
      EXPECT_THAT(rows_loaded(*in_step_, freshness), testing::IsEmpty()) << "at level " << level;
    }
  }

  void take_token() {
    Token token{now(), database_.position()};
    const std::lock_guard lock(mutex_);
    token_ = std::move(token);
  }

  // Writes keep pace with the reads, not the clock, so that a slow machine does the same work as a quick one.
  void write(Tally& tally, unsigned seed) {
    std::mt19937 random(seed);
    const Ledger::Writer& writer = writers_[seed % 2];
    for (int next = tally.all; next > 0 && eventually([&] { return tally.left <= next; });
         next -= 2 * kReadsForAWrite) {
      ledger_.update(writer, static_cast<int>(random() % kAccounts));
      ++tally.writes;
      if (random() % 2 == 0) take_token();
    }
  }

  void read(Tally& tally, unsigned seed) {
    std::mt19937 random(seed);
    while (tally.left-- > 0) {
      const std::size_t level = random() % 4;
      const Cache& cache = caches_[level == 0 && seed % 2 == 0 ? kOnlyEventual : seed % 2];
      History::Read read{.level = static_cast<Level>(level), .row = static_cast<int>(random() % kAccounts)};
      const Freshness freshness = freshness_for(read);
      bool hit = true;
      const auto load = [&](const Miss& miss) {
        hit = false;
        const sql::Row row = database_.rows(miss, load_, {{"id", std::to_string(read.row)}}).at(0);
        tally.from_replica += row[1] == "t" ? 1 : 0;
        return row[0];
      };
      ledger_.record(read, [&] { return cache.get(Ledger::key(read.row), load, {freshness}); });
      ++tally.reads[level];
      tally.hits[level] += hit ? 1 : 0;
    }
  }

  Freshness freshness_for(History::Read& read) {
    if (read.level == Level::eventual) return Freshness::eventual();
    if (read.level == Level::latest) return Freshness::latest();
    if (read.level == Level::within) {
      read.bound = kBound;
      return Freshness::within(kBound);
    }
    const std::lock_guard lock(mutex_);
    read.token_asked = token_->asked;
    return Freshness::after(token_->position);
  }

  Ledger& ledger_;
  std::string load_;
  sql::Database database_;
  std::vector<Cache> caches_;
  std::optional<Cache> in_step_;
  std::vector<Ledger::Writer> writers_;
  unsigned seed_ = 0;
  std::mutex mutex_;
  std::optional<Token> token_;
};

/// Runs 101 times `reads` reads, while the replica is paused and the follower frozen, killed and restarted. Fails the
/// test if one breaks its level, or if there is a needless load while the follower is well.
inline void play_history(Ledger& ledger, Traffic& traffic, int reads, const std::function<void(bool)>& pause_replica) {
  BaseDeployment& servers = ledger.servers;
  traffic.run_expecting_hits("all is well", 45 * reads);
  EXPECT_GT(traffic.from_replica, 0);

  pause_replica(true);
  traffic.run_expecting_hits("replica paused", 20 * reads);

  servers.follower().process().signal(SIGSTOP);
  traffic.run("follower frozen", 3 * reads);
  servers.follower().process().signal(SIGCONT);
  pause_replica(false);
  traffic.run("catching up", reads);
  traffic.run_expecting_hits("both resumed", 14 * reads);

  servers.follower().kill();
  traffic.run("follower killed", 3 * reads);
  servers.start();
  traffic.run("follower starting", reads);
  traffic.run_expecting_hits("follower restarted", 14 * reads);

  EXPECT_THAT(ledger.history.violations(), testing::IsEmpty());
}

}  // namespace freshet::support
