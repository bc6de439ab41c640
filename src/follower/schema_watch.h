#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "follower/reason.h"
#include "protocol/database.h"
#include "protocol/manifest.h"
#include "protocol/sweep_list.h"
#include "protocol/watermark.h"
#include "rules/mapper.h"

namespace freshet::follower {

/// Finds what changes a table's rows without a trace in the log: DDL, and rules that are new.
class SchemaWatch {
 public:
  /// `known` is what the stored watermark speaks of. Call review() before anything else.
  SchemaWatch(const rules::Rules& rules, protocol::Database& database, protocol::Manifest known);

  /// Reads the schema, and returns what its changes since the last time call for.
  Purges review(protocol::Depth depth = protocol::Depth::full);

  /// The same, but only if `entries`, which must be visible, hint at a change.
  Purges review_for(std::span<const protocol::Entry> entries);

  rules::Mapper& mapper() { return *mapper_; }
  const protocol::Manifest& manifest() const { return manifest_; }

  /// Sets what manifest() says of the rules that earlier leaders had.
  void remember(std::vector<protocol::RemovedRule> removed);

  /// Goes up whenever manifest() changes.
  std::uint64_t revision() const { return revision_; }

  bool announced() const { return mapper_->schema()->announced; }

  /// Of the last review. See protocol::Review.
  bool quiet() const { return quiet_; }
  bool unfinished() const { return unfinished_; }

  /// The patterns of rules with a table that is missing or not wholly in the log. Nothing can vouch for their keys.
  const std::set<protocol::KeyPattern>& unwatched() const { return unwatched_; }

  /// Of those, the ones whose rows can change at any time.
  const protocol::SweepList& blind() const { return blind_; }

 private:
  Purges adopt(std::shared_ptr<const protocol::Schema> schema);
  std::string difference(const std::string& name, const protocol::Table& table);
  void note_unwatched(const protocol::Schema* earlier);
  bool is_stranger(protocol::RelationId relation, protocol::Offset commit) const;
  bool is_covered(protocol::RelationId relation, protocol::Offset commit) const;
  void purge_table(const std::string& name, const std::string& reason, Purges& purges) const;
  void cover(const std::set<protocol::RelationId>& relations);

  const rules::Rules& rules_;
  protocol::Database& database_;
  protocol::Manifest manifest_;
  std::vector<std::string> definitions_;
  std::map<std::string, std::set<std::size_t>> rules_by_table_;
  std::optional<rules::Mapper> mapper_;
  std::uint64_t revision_ = 0;
  bool quiet_ = false;
  bool unfinished_ = false;
  std::set<protocol::KeyPattern> unwatched_;
  protocol::SweepList blind_;
  /// Relations that are no longer a part of any table, and the offset up to which a purge has covered their changes.
  std::map<protocol::RelationId, protocol::Offset> covered_;
};

}  // namespace freshet::follower
