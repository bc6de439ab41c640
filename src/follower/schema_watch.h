#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "db/database.h"
#include "db/split_brain.h"
#include "follower/reason.h"
#include "model/manifest.h"
#include "model/sweep_list.h"
#include "model/watermark.h"
#include "rules/mapping/mapper.h"
#include "rules/rule_list.h"

namespace freshet::follower {

/// Finds what changes a table's rows without a trace in the log: DDL, and rules that are new.
class SchemaWatch {
 public:
  /// `known` is what the stored watermark speaks of. With `memo`, its shapes are followed too. Call review() before
  /// anything else.
  SchemaWatch(const rules::Rules& rules, db::Database& database, model::Manifest known,
              db::SplitBrain split_brain = db::no_split_brain, std::shared_ptr<const db::MemoSettings> memo = nullptr);

  /// Reads the schema, and returns what its changes since the last time call for.
  Purges review(db::Depth depth = db::Depth::full);

  /// The same, but only if `entries`, which must be visible, hint at a change.
  Purges review_for(std::span<const model::Entry> entries);

  /// The config's, and then one for each shape.
  const rules::Rules& rules() const { return rules_; }

  rules::Mapper& mapper() { return *mapper_; }
  const model::Manifest& manifest() const { return manifest_; }

  /// Sets what manifest() says of the rules that earlier leaders had.
  void remember(std::vector<model::RemovedRule> removed);

  /// In the order of their rules, which come after the config's.
  std::vector<model::Shape> shapes() const;

  /// Call review() next, and nothing else. Throws db::LookupError, having changed nothing.
  void follow_shapes(std::span<const model::Shape> shapes);

  /// Has manifest() say why a shape is not followed, until the next call of the second.
  void note_failed_shape(const std::string& id, std::string_view error);
  void forget_failed_shapes();

  /// Makes the stamps of all shapes void, as a purge does a rule's keys.
  void renew_shapes();

  /// Goes up whenever manifest() changes.
  std::uint64_t revision() const { return revision_; }

  /// Whether the next review() will find that the database has, or no longer has, several writable hosts.
  bool has_news_of_hosts() const { return split_brain_() != manifest_.split_brain; }
  bool announced() const { return mapper_->schema()->announced; }

  /// Of the last review. See db::Review.
  bool quiet() const { return quiet_; }
  bool unfinished() const { return unfinished_; }

  /// The patterns of rules with a table that is missing or not wholly in the log, or whose SQL a lock keeps from being
  /// read again. Nothing can vouch for their keys.
  const std::set<model::KeyPattern>& unwatched() const { return unwatched_; }

  /// Of those, the ones whose rows can change at any time.
  const model::SweepList& blind() const { return blind_; }

 private:
  Purges adopt(std::shared_ptr<const db::Schema> schema);
  std::string difference(const std::string& name, const model::Members& known, const model::Members& members);
  std::map<std::size_t, std::string> compare_tables(model::Manifest& next);
  std::string compare_sql(std::size_t rule, model::Manifest& next) const;
  void note_fit(std::size_t rule, model::Manifest& next) const;
  std::string note_uncached(std::size_t rule, model::Manifest& next) const;
  bool is_read_by_sql(std::size_t rule, const std::string& table) const;
  void track_shapes(const std::map<std::size_t, std::string>& reasons, model::Manifest& next);
  void renew_shape(std::size_t rule);
  void purge_redefined(const std::set<std::string>& objects, Purges& purges);
  void note_unwatched(const db::Schema* earlier);
  bool is_stranger(model::RelationId relation, model::Offset commit) const;
  bool is_covered(model::RelationId relation, model::Offset commit) const;
  void purge_table(const std::string& name, const std::string& reason, Purges& purges);
  void cover(const std::set<model::RelationId>& relations);

  rules::RuleList list_;
  const rules::Rules& rules_ = list_.all();
  db::Database& database_;
  db::SplitBrain split_brain_;
  std::shared_ptr<const db::MemoSettings> memo_;
  std::string session_;
  model::Manifest manifest_;
  std::vector<std::string> definitions_;
  std::map<std::string, std::set<std::size_t>> rules_by_table_;
  std::optional<rules::Mapper> mapper_;
  std::uint64_t revision_ = 0;
  bool has_other_shapes_ = false;  ///< Than the mapper has.
  bool quiet_ = false;
  bool unfinished_ = false;
  std::set<model::KeyPattern> unwatched_;
  model::SweepList blind_;
  /// Relations that are no longer a part of any table, and the offset up to which a purge has covered their changes.
  std::map<model::RelationId, model::Offset> covered_;
};

}  // namespace freshet::follower
