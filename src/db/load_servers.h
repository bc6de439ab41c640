#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "base/time.h"
#include "db/database.h"
#include "db/derivation.h"
#include "db/sql_template.h"

namespace freshet::db {

/// See freshet::sql::Options.
struct LoadServerOptions {
  std::string url;
  std::vector<std::string> replicas;
  std::size_t connections = 1;
  Millis timeout{};
  Millis position_timeout{};
};

/// One query, to be run once for each list of parameters.
struct LoadQuery {
  SqlTemplate sql;
  std::vector<std::vector<std::string>> runs;  ///< Each has a value for each of the query's parameters.
  Instant deadline;
  std::optional<model::Position> replica_floor;  ///< Nothing: only the primary may serve it.
  /// The query is one of a few, which PostgreSQL keeps prepared. Its parameters come from keys, so that one which
  /// PostgreSQL cannot read as its type finds no row.
  bool of_rule = false;
  std::vector<bool> integers;  ///< For each parameter, whether it is sure to be one. May be empty.
  LoadSettings settings;
  std::string meaning;                ///< See Derivation.
  std::size_t most_bytes = SIZE_MAX;  ///< For the rows of one run. See LoadMeter, also for the next.
  MemoryCharge* charge = nullptr;
};

struct LoadedColumn {
  enum class Kind {
    text,
    number,
    boolean,  ///< "t" or "f".
    json,
    bytes,
    hex_bytes,  ///< Printed as \x and hex digits.
  };

  std::string name;
  Kind kind = Kind::text;

  bool operator==(const LoadedColumn&) const = default;
};

using LoadedRows = std::vector<Values>;

struct Loaded {
  std::vector<LoadedColumn> columns;
  std::vector<LoadedRows> runs;
};

/// A primary and its replicas, for readers. It connects when it is first used. Calls throw Error. Thread-safe.
class LoadServers {
 public:
  virtual ~LoadServers() = default;

  /// A barrier that the log will reach promptly.
  virtual model::Position barrier() = 0;

  /// The same for a read to wait for. It may leave out the end of the log where that has no visible commit, and so be
  /// below an earlier barrier.
  virtual model::Position least_barrier() { return barrier(); }

  /// Runs `query` in new snapshots: on a replica if one is fit for it, else on the primary.
  virtual Loaded load(const LoadQuery& query) = 0;
};

}  // namespace freshet::db
