#include "support/history.h"

#include <fmt/format.h>
#include <freshet/strategies.h>

#include <atomic>
#include <csignal>
#include <random>

#include "support/library.h"

namespace freshet::support {
namespace {

using namespace std::chrono_literals;
using Level = protocol::Level::Kind;

constexpr int kAccounts = 40;
constexpr Duration kBound = 250ms;

/// Rows that count their own updates, and the record of what was done to them.
class Ledger {
 public:
  Ledger() {
    servers.sql(
        fmt::format("create table account (id int primary key, version bigint not null);"
                    "insert into account select g, 0 from generate_series(0, {}) g",
                    kAccounts - 1));
  }

  static std::string key(int row) { return fmt::format("account:{}", row); }

  void update(postgres::Connection& connection, int row) {
    const char* sql = "update account set version = version + 1 where id = $1 returning version";
    history.committed(row, connection.query_often(sql, {std::to_string(row)}).number(0, 0));
  }

  void record(History::Read read, const std::function<Value()>& get) {
    read.began = now();
    read.version = std::stoll(get().value());
    read.ended = now();
    history.add(read);
  }

  Deployment servers{{.postgres = {.settings = {"synchronous_commit=off"}}}};
  History history;
};

/// Two writers in plain SQL, and six readers at every level, in two Caches.
class Traffic {
 public:
  Traffic(Ledger& ledger, const std::string& replica_url)
      : ledger_(ledger), database_(patient_database(ledger.servers.source_url, {replica_url})) {
    Options options = patient_options(ledger.servers.redis_url);
    options.position = database_.position_source();
    options.follower_wait = 100ms;
    caches_ = {Cache(options), Cache(options)};
  }

  /// Prints a line of hit rates, and returns the lowest.
  double run(std::string_view phase, int reads) {
    Tally tally{.left = reads};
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
    from_replica += tally.from_replica;
    return std::ranges::min(rates);
  }

  int from_replica = 0;

 private:
  static constexpr int kReadsForAWrite = 100;

  struct Tally {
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

  void take_token() {
    Token token{now(), database_.position()};
    const std::lock_guard lock(mutex_);
    token_ = std::move(token);
  }

  // Writes keep pace with the reads, not the clock, so that a slow machine does the same work as a quick one.
  void write(Tally& tally, unsigned seed) {
    std::mt19937 random(seed);
    const std::unique_ptr<postgres::Connection> connection = ledger_.servers.connect();
    for (int next = tally.left; next > 0 && eventually([&] { return tally.left <= next; });
         next -= 2 * kReadsForAWrite) {
      ledger_.update(*connection, static_cast<int>(random() % kAccounts));
      ++tally.writes;
      if (random() % 2 == 0) take_token();
    }
  }

  void read(Tally& tally, unsigned seed) {
    std::mt19937 random(seed);
    const Cache& cache = caches_[seed % 2];
    while (tally.left-- > 0) {
      const std::size_t level = random() % 4;
      History::Read read{.level = static_cast<Level>(level), .row = static_cast<int>(random() % kAccounts)};
      const Freshness freshness = freshness_for(read);
      bool hit = true;
      const auto load = [&](const Miss& miss) {
        hit = false;
        const sql::Row row = database_
                                 .rows(miss, "select version, pg_is_in_recovery() from account where id = :id",
                                       {{"id", std::to_string(read.row)}})
                                 .at(0);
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
      return Freshness::within(std::chrono::floor<Micros>(kBound));
    }
    const std::lock_guard lock(mutex_);
    read.token_asked = token_->asked;
    return Freshness::after(token_->position);
  }

  Ledger& ledger_;
  sql::Database database_;
  std::vector<Cache> caches_;
  unsigned seed_ = 0;
  std::mutex mutex_;
  std::optional<Token> token_;
};

TEST(History, NoReadBreaksItsLevel) {
  Ledger ledger;
  Deployment& servers = ledger.servers;
  servers.follow(rule("account:{id}", "'account'"));
  const auto standby = servers.postgres.make_standby();
  postgres::Connection replica({.url = standby->url(), .standby = true});
  Traffic traffic(ledger, standby->url("shop"));

  EXPECT_GT(traffic.run("all is well", 90'000), 50);
  EXPECT_GT(traffic.from_replica, 0);

  replica.query("select pg_wal_replay_pause()");
  EXPECT_GT(traffic.run("replica paused", 40'000), 50);

  servers.follower().process().signal(SIGSTOP);
  traffic.run("follower frozen", 6'000);
  servers.follower().process().signal(SIGCONT);
  replica.query("select pg_wal_replay_resume()");
  traffic.run("catching up", 2'000);
  servers.sync();
  EXPECT_GT(traffic.run("both resumed", 28'000), 50);

  servers.follower().kill();
  traffic.run("follower killed", 6'000);
  servers.start();
  traffic.run("follower starting", 2'000);
  servers.sync();
  EXPECT_GT(traffic.run("follower restarted", 28'000), 50);

  EXPECT_THAT(ledger.history.violations(), testing::IsEmpty());
}

TEST(History, CatchesPlainDeleteAfter) {
  Ledger ledger;
  const strategies::ClassicCache cache({.redis_url = ledger.servers.redis_url, .redis_timeout = 60s});
  const Loader loader = patient_database(ledger.servers.source_url).loader("select version from account where id = 0");

  SlowRead slow(cache, Ledger::key(0), loader);
  cache.write(Ledger::key(0), [&] {
    ledger.update(*ledger.servers.connect(), 0);
    return std::nullopt;
  });
  slow.finish();
  const Instant written = now();
  for (const History::Read& read : {History::Read{.level = Level::latest},
                                    {.level = Level::after, .token_asked = written},
                                    {.level = Level::within, .bound = now() - written},
                                    {.level = Level::within, .bound = 1h}}) {
    ledger.record(read, [&] { return cache.get(Ledger::key(0), loader); });
  }
  EXPECT_THAT(ledger.history.violations(),
              testing::ElementsAre("latest: row 0 was read as 0, not 1", "after: row 0 was read as 0, not 1",
                                   "within: row 0 was read as 0, not 1"));
}

TEST(History, CatchesALatestReadThatGoesBackOnAnother) {
  History history;
  const Instant start = now();
  history.add({.level = Level::eventual, .began = start, .ended = start + 2s, .version = 5});
  history.add({.level = Level::latest, .began = start + 1s, .ended = start + 4s, .version = 4});
  history.add({.level = Level::latest, .began = start + 3s, .ended = start + 4s, .version = 3});
  EXPECT_THAT(history.violations(), testing::ElementsAre("latest: row 0 was read as 3, not 5"));
}

}  // namespace
}  // namespace freshet::support
