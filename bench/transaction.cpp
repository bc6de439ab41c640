#include <fmt/core.h>

#include "bench/benchmarks.h"
#include "bench/binlog_rig.h"
#include "bench/rig.h"
#include "bench/usage.h"

namespace freshet::bench {

namespace {

constexpr std::int64_t kHugeTable = 5'000'000;

/// Updates all rows but the last in one transaction, and then the last. Returns for how long that one was stale.
Duration commit_behind_all(BaseRig& rig, std::string_view server, std::int64_t rows, Figures& figures) {
  constexpr int kLimitMegabytes = 128;
  const Instant sent = now();
  rig.execute(fmt::format("update item set version = version + 1 where id >= 1 and id < {}", rows));
  const Instant committed = now();
  rig.update(rows);
  rig.await_watermark(rig.end_of_log());
  const Duration stale = now() - committed;
  rig.require_keys_gone();
  rig.require_exact_deletes();

  const std::string name = fmt::format("{} transaction of {} rows", server, rows);
  figures.push_back(memory_figure(name + ": peak memory", peak_memory(rig.follower_pid()), kLimitMegabytes));
  figures.push_back({.name = name + ": commit to watermark",
                     .value = fmt::format("{:.1f} s", in_seconds(stale)),
                     .peer = fmt::format("the UPDATE itself {:.1f} s", in_seconds(committed - sent)),
                     .ratio = fmt::format("{:.2f}", in_seconds(stale) / in_seconds(committed - sent))});
  return stale;
}

/// The server only counts the changes, and has the machine to itself.
Duration decode_by_sql(Rig& rig, std::int64_t rows) {
  const Instant began = now();
  const postgres::Result decoded = rig.database().execute(
      fmt::format("select count(*) from pg_logical_slot_peek_binary_changes('peer', null, null, 'proto_version', '1',"
                  " 'publication_names', '{}')",
                  kSourceName),
      kPatience);
  if (decoded.number(0, 0) < rows) throw Error("the SQL function did not decode all of the log");
  return now() - began;
}

void race_sql_decoding(std::int64_t rows, Figures& figures) {
  constexpr double kMostRatio = 2;
  Rig rig({.rows = rows, .cached_every = 100});
  rig.start_follower();
  rig.settle();
  rig.execute("select pg_create_logical_replication_slot('peer', 'pgoutput')");
  const double stale = in_seconds(commit_behind_all(rig, "PostgreSQL", rows, figures));
  rig.stop_follower();
  const double decoding = in_seconds(decode_by_sql(rig, rows));
  figures.push_back({.name = fmt::format("PostgreSQL one-row commit behind {} rows: stale for", rows),
                     .value = fmt::format("{:.1f} s", stale),
                     .peer = fmt::format("decoding by SQL {:.1f} s", decoding),
                     .ratio = fmt::format("{:.2f}", stale / decoding),
                     .target = fmt::format("<= {}", kMostRatio),
                     .met = stale <= kMostRatio * decoding});
}

}  // namespace

Figures transaction(const Options& options) {
  Figures figures;
  for (const std::int64_t rows : {std::int64_t{2'000'000}, kHugeTable})
    race_sql_decoding(options.scaled(rows), figures);
  return figures;
}

Figures binlog_transaction(const Options& options) {
  Figures figures;
  for (const mysql::Flavour flavour : BinlogRig::flavours()) {
    const std::int64_t rows = options.scaled(kHugeTable);
    BinlogRig rig(flavour, {.rows = rows, .cached_every = 100});
    rig.start_follower();
    rig.settle();
    commit_behind_all(rig, name_of(flavour), rows, figures);
  }
  return figures;
}

}  // namespace freshet::bench
