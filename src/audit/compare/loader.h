#pragma once

#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "db/load_servers.h"
#include "rules/keys/router.h"

namespace freshet::audit {

struct Loads {
  std::vector<db::LoadedColumn> columns;
  std::vector<std::optional<db::LoadedRows>> runs;  ///< Nothing where the query failed.
};

/// Runs rules' `load` on the primary, so that one odd key does not end an audit, and a broken query does.
class RowLoader {
 public:
  /// The most that it uses at once.
  static constexpr std::size_t kConnections = 2;

  /// `database` must outlive this.
  explicit RowLoader(db::LoadServers& database) : database_(database) {}

  /// Throws ConnectionError, or ConfigError if the fault does not seem to be a key's.
  Loads load(const rules::Route& route, std::span<const std::string_view> keys);

 private:
  db::Loaded run(const db::LoadQuery& query);

  /// Returns why it failed, if it did.
  std::optional<std::string> add_runs(const rules::Route& route, std::span<const std::string_view> keys, Loads& loads);

  db::LoadServers& database_;
  std::set<const rules::Rule*> proven_;  ///< Their `load` has worked.
  bool splits_ = true;                   ///< Until the database refuses a second connection.
};

}  // namespace freshet::audit
