#include <fmt/core.h>

#include "bench/backlog.h"
#include "bench/npm_reader.h"
#include "bench/rig.h"
#include "os/poll_until.h"
#include "postgres/client/syntax.h"

namespace freshet::bench {
namespace {

RigOptions with_rows(RigOptions options, std::int64_t rows) {
  options.rows = rows;
  return options;
}

/// It waits in a slot for each reader.
class SlotBacklog final : public Backlog {
 public:
  explicit SlotBacklog(std::int64_t transactions, const RigOptions& options = {})
      : transactions_(transactions),
        rig_(with_rows(options, transactions * kRowsInATransaction)),
        for_npm_(rig_.mark_for_peer()) {
    rig_.pause_follower();
    start_ = rig_.watermark().resume;
    rig_.database().query("select pg_copy_logical_replication_slot($1, 'peer')", {std::string(kSourceName)});
    rig_.database().execute(
        fmt::format("do $$ begin for step in 1..{0} loop"
                    " update item set version = version + 1 where id between (step - 1) * {1} + 1 and step * {1};"
                    " commit; end loop; end $$",
                    transactions, kRowsInATransaction),
        kPatience);
    end_ = rig_.end_of_log();
  }

  BaseRig& rig() override { return rig_; }
  model::Position end() const override { return end_; }

  Duration drain_with_peer(std::size_t peer) override {
    if (peer == 1) return drain_with_npm(rig_, transactions_ * kRowsInATransaction, for_npm_);
    const sandbox::PostgresServer& server = rig_.database_server();
    const Duration taken =
        time_peer({server.program("pg_recvlogical"), "--dbname=" + server.url(), "--slot=peer", "--start", "--no-loop",
                   "--file=/dev/null", "--startpos=" + postgres::format_lsn(start_),
                   "--endpos=" + postgres::format_lsn(end_.offset), "--option=proto_version=1",
                   fmt::format("--option=publication_names={}", kSourceName), "--option=messages=true"});
    if (!os::poll_until([this] { return decoded_for_peer() >= transactions_; }, std::chrono::seconds(10))) {
      throw Error(fmt::format("pg_recvlogical read {} of {} transactions", decoded_for_peer(), transactions_));
    }
    return taken;
  }

 private:
  std::int64_t decoded_for_peer() {
    return rig_.database()
        .query("select total_txns from pg_stat_replication_slots where slot_name = 'peer'")
        .number(0, 0);
  }

  std::int64_t transactions_;
  Rig rig_;
  std::vector<std::string> for_npm_;
  model::Offset start_ = 0;
  model::Position end_;
};

/// The peer is Freshet itself, with one rule, one Redis server and nothing else in it, and `times` fewer rows.
class BesidePlainBacklog final : public Backlog {
 public:
  BesidePlainBacklog(std::int64_t transactions, const RigOptions& options, std::int64_t times = 1)
      : special_(transactions, options), plain_(std::max<std::int64_t>(1, transactions / times)), times_(times) {}

  BaseRig& rig() override { return special_.rig(); }
  model::Position end() const override { return special_.end(); }
  Duration drain_with_peer(std::size_t /*peer*/) override { return times_ * drain_with_freshet(plain_).backlog; }

 private:
  SlotBacklog special_;
  SlotBacklog plain_;
  std::int64_t times_;
};

}  // namespace

Figures backlog(const Options& options) {
  return run_race({.server = "PostgreSQL",
                   .peers = {{"pg_recvlogical", 3}, {"the npm reader"}},
                   .make = [](std::int64_t transactions) { return std::make_unique<SlotBacklog>(transactions); }},
                  options);
}

Figures long_backlog(const Options& options) {
  const auto make = [](std::int64_t transactions) {
    return std::make_unique<BesidePlainBacklog>(transactions, RigOptions(), 10);
  };
  return run_race({.server = "PostgreSQL", .peers = {{"a tenth of it", 0.7}}, .make = make, .transactions = 300'000},
                  options);
}

Figures cluster_backlog(const Options& options) {
  const auto make = [](std::int64_t transactions) {
    return std::make_unique<BesidePlainBacklog>(transactions, RigOptions{.shards = 3});
  };
  return run_race({.server = "Three-shard", .peers = {{"one server", 0.5}}, .make = make}, options);
}

Figures crowded_backlog(const Options& options) {
  const RigOptions crowd{.other_rules = static_cast<int>(options.scaled(1000)) - 1,
                         .other_keys = options.scaled(5'000'000)};
  const auto make = [&crowd](std::int64_t transactions) {
    return std::make_unique<BesidePlainBacklog>(transactions, crowd);
  };
  return run_race({.server = "Crowded", .peers = {{"one rule, no other keys", 0.8}}, .make = make}, options);
}

}  // namespace freshet::bench
