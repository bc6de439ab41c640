#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "bench/figures.h"

namespace freshet::bench {

struct Options {
  double scale = 1;  ///< The fraction of each benchmark's full size to run.
  int rounds = 3;

  /// At least 1.
  std::int64_t scaled(std::int64_t full) const {
    return std::max<std::int64_t>(1, std::llround(static_cast<double>(full) * scale));
  }
};

// Each starts its own servers, and throws Error if the work that it timed was not really done.

/// How fast a follower drains many small transactions, beside pg_recvlogical and the npm reader, and in how much
/// memory.
Figures backlog(const Options& options);

/// The same with ten times the rows, beside the usual number.
Figures long_backlog(const Options& options);

/// The same with 1,000 rules and 5 million other keys, beside one rule and none.
Figures crowded_backlog(const Options& options);

/// The same on a cluster of three shards, beside one server.
Figures cluster_backlog(const Options& options);

/// A follower's memory and time for one huge transaction.
Figures transaction(const Options& options);

/// The backlog and the transaction on MariaDB and MySQL.
Figures binlog_backlog(const Options& options);
Figures binlog_transaction(const Options& options);

/// A follower's CPU time while nothing is written, with the DDL trigger and without it.
Figures idle(const Options& options);

/// The time from sending an UPDATE until its key is gone, beside the npm reader and a writer that sends DEL itself.
Figures latency(const Options& options);
Figures binlog_latency(const Options& options);

/// The same for the keys of a `{*}` among many others, beside an exact key and a SCAN that deletes them.
Figures groups(const Options& options);

/// The same for the keys that a foreign key's cascade changes, on MariaDB and MySQL.
Figures cascades(const Options& options);

/// The memory that the index of keys takes for each key, beside Redis's own.
Figures index_memory(const Options& options);

/// The time to derive a thousand rules from their SQL, beside reading the catalog for hand-written ones.
Figures derivation(const Options& options);

/// The library's `eventual` and `within` hits, beside a bare GET.
Figures hits(const Options& options);

/// Its near cache's `within` hits beside a bare GET, and their CPU time with more threads beside that with one.
Figures near_hits(const Options& options);

/// The library's `latest` reads, with a near cache and without, beside the queries that they would replace, idle and
/// under writes.
Figures latest(const Options& options);

/// The time from the end of a load until another reader of the key has its value, beside the reader that loaded.
Figures waiter(const Options& options);

/// The gateway's `within` hits, beside twemproxy and Redis itself.
Figures gateway_hits(const Options& options);

/// The gateway's CPU time for each of those hits with two and four threads, beside one.
Figures gateway_threads(const Options& options);

/// The gateway's hits and SETs on keys that the application fills, beside Redis itself.
Figures cache_aside(const Options& options);

/// The gateway's `within` hits with `near`, and Redis's CPU time for them, beside Redis itself.
Figures gateway_near_hits(const Options& options);

/// The gateway's memory with many idle connections.
Figures gateway_connections(const Options& options);

/// The rate of write-behind until all is in SQL, beside single-row durable commits.
Figures write_behind(const Options& options);

/// The rate of `freshet audit` on each database, beside a shell loop, and its memory at two sizes.
Figures audit_keys(const Options& options);

/// Its rate with each shipped decoder, beside a process for each key.
Figures audit_decoders(const Options& options);

}  // namespace freshet::bench
