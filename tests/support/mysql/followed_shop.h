#pragma once

#include <algorithm>
#include <iterator>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "config/config.h"
#include "mysql/database.h"
#include "support/mysql_deployment.h"

namespace freshet::support {

/// The database of `shop` and its log, as a follower with `rules` has them.
class FollowedShop {
 public:
  /// `shop` must outlive this.
  FollowedShop(MysqlDeployment& shop, const std::string& rules)
      : shop_(shop),
        rules_(rules_of(shop, rules)),
        database_({.connect = {.url = shop.source_url}, .name = "freshet", .read_only = true}, rules_),
        log_(database_.follow({})) {}

  db::Database& database() { return database_; }
  std::shared_ptr<const db::Schema> schema() { return database_.review(db::Depth::quick).schema; }

  /// Runs `statements`, and returns all changes since the last call.
  std::vector<model::Change> changes_of(const std::string& statements) {
    shop_.sql(statements);
    const model::Offset end = database_.barrier().position.offset;
    const Instant deadline = now() + kPatience;
    std::vector<model::Change> changes;
    for (model::Offset through = 0; through < end;) {
      if (now() > deadline) throw Error("the log did not reach its end");
      model::Batch batch = log_->take(now() + Millis(20));
      for (model::Entry& entry : batch.entries) std::ranges::move(entry.changes, std::back_inserter(changes));
      through = batch.through;
    }
    return changes;
  }

  /// By a rule's first entry. On a busy machine a look-up can miss its deadline, so it is tried again.
  std::vector<db::Ancestors> ancestors_of_each(const std::vector<db::Values>& keys, std::size_t rule = 0) {
    for (const Instant deadline = now() + kPatience;; std::this_thread::sleep_for(Millis(100))) {
      try {
        return database_.ancestors({rule, 0}, keys);
      } catch (const db::LookupError&) {
        if (now() > deadline) throw;
      }
    }
  }

  db::Ancestors ancestors(const db::Values& key) { return ancestors_of_each({key}).at(0); }

 private:
  static rules::Rules rules_of(MysqlDeployment& shop, const std::string& rules) {
    shop.configure(rules);
    return config::load_config(shop.directory() / "freshet.toml").rules;
  }

  MysqlDeployment& shop_;
  rules::Rules rules_;
  mysql::Database database_;
  std::unique_ptr<db::ChangeLog> log_;
};

/// The ancestors that the changes of one kind have, in order.
inline std::vector<model::Ancestor> ancestors_of(const std::vector<model::Change>& changes, model::Change::Kind kind) {
  std::vector<model::Ancestor> ancestors;
  for (const model::Change& change : changes) {
    if (change.kind == kind) ancestors.push_back(change.ancestor);
  }
  return ancestors;
}

}  // namespace freshet::support
