#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "db/schema.h"
#include "explain/explain.h"
#include "journal/questions.h"
#include "model/evidence.h"
#include "model/manifest.h"
#include "model/store/fill_store.h"
#include "rules/mapping/outline.h"

namespace freshet::explain {

/// A key and its guard, and the watermark that was read with them.
struct Sight {
  model::Seen seen;
  model::Evidence evidence;
};

/// What every kind of explanation asks the servers. Not thread-safe.
class Inquiry {
 public:
  /// Reads the leader's manifest, if Redis answers. The arguments must outlive this.
  Inquiry(const config::Config& config, const ExplainOptions& options);

  const config::Config& config() const { return config_; }
  const ExplainOptions& options() const { return options_; }
  const model::Manifest& manifest() const { return manifest_; }

  /// Why a server cannot be read; empty unless that has been found.
  const std::string& redis_failure() const { return redis_failure_; }
  const std::string& database_failure() const { return database_failure_; }

  /// For other rules than the config's, too. Null if the database does not answer.
  std::shared_ptr<const db::Schema> read_schema(const rules::Rules& rules);

  /// These throw Error. Only Freshet's own keys come with their values.
  std::vector<Sight> look(std::span<const std::string> keys);
  Sight look(const std::string& key) { return look({&key, 1}).front(); }

  /// Looks at `keys` once the follower has applied all that is committed now, or has had a second for that.
  std::vector<Sight> look_after_follower(std::span<const std::string> keys);

  /// For such a sight: why the follower cannot be relied on for anything just now; empty if it can.
  std::string follower_problem(const Sight& sight);

  /// `gap` says why the follower may have missed changes, or is empty.
  void add_history(Explanation& explanation, const journal::Topic& topic, const std::string& gap);

 private:
  std::string read_manifest();

  const config::Config& config_;
  const ExplainOptions& options_;
  std::unique_ptr<model::FillStore> own_keys_;
  std::unique_ptr<model::FillStore> any_keys_;
  model::WatermarkParser watermarks_;
  journal::Asker leader_;
  model::Manifest manifest_;
  std::string redis_failure_;
  std::string database_failure_;
  std::string era_;                      ///< The database's, if it has said.
  std::optional<bool> has_leader_;       ///< The same.
  std::map<std::string, Micros> asked_;  ///< When the wait for the follower began, by the clock of each node.
};

inline std::string redis_down(std::string_view failure) {
  return "Redis cannot be read: " + std::string(failure);
}

/// Adds those that `tables` lacks.
void add_tables(std::vector<TableBehind>& tables, const rules::DependencyOutline& outline, bool with_keys);

}  // namespace freshet::explain
