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

/// Runs one kind of rules' queries on the primary, so that one odd key does not end an audit, and a broken query does.
class RowLoader {
 public:
  /// The most that it uses at once.
  static constexpr std::size_t kConnections = 2;

  /// `database` must outlive this. `kind` names the queries in messages.
  explicit RowLoader(db::LoadServers& database, std::string kind = "`load`")
      : database_(database), kind_(std::move(kind)) {}

  /// Throws ConnectionError, or ConfigError if the fault does not seem to be a key's.
  Loads load(const rules::Route& route, const db::SqlTemplate& sql, std::span<const std::string_view> keys);

 private:
  db::Loaded run(const db::LoadQuery& query);

  /// Returns why it failed, if it did.
  std::optional<std::string> add_runs(const rules::Route& route, const db::SqlTemplate& sql,
                                      std::span<const std::string_view> keys, Loads& loads);

  [[noreturn]] void give_up_on(const rules::Rule& rule, const std::string& cause) const;

  db::LoadServers& database_;
  std::string kind_;
  std::set<const db::SqlTemplate*> proven_;  ///< They have worked.
  bool splits_ = true;                       ///< Until the database refuses a second connection.
};

}  // namespace freshet::audit
