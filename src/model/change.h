#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/position.h"
#include "model/schema.h"

namespace freshet::model {

/// A relation as it was when a change was made.
struct Relation {
  RelationId id = 0;
  std::string name;  ///< For messages.
  std::vector<std::string> columns;
};

/// One column of one row.
struct Cell {
  enum class Kind : std::uint8_t {
    null,
    value,
    unknown,   ///< The log does not have it.
    unchanged  ///< The log does not have it, but it is the same before and after.
  };

  Kind kind = Kind::unknown;
  std::uint32_t begin = 0;  ///< Of a value, in Change::bytes.
  std::uint32_t size = 0;

  bool known() const { return kind == Kind::null || kind == Kind::value; }
  bool operator==(const Cell&) const = default;
};

/// A cell for each of the relation's columns.
using Row = std::vector<Cell>;

/// Stands for one parent row as one foreign key refers to it, and so for all the rows below it. Zero stands for none.
using Ancestor = std::uint64_t;

struct Change {
  enum class Kind : std::uint8_t {
    insert,    ///< Has `after`.
    update,    ///< Has both rows.
    remove,    ///< Has `before`.
    truncate,  ///< Every row is gone.
    overflow,  ///< Stands for changes that were too many to keep.
    unlogged,  ///< Any row may have changed. `bytes` says why, as what follows the table's name in a sentence.
    /// No key is stale, but the rows below `ancestor` may now have other ancestors. With none, any row may.
    relink
  };

  Kind kind = Kind::insert;
  std::shared_ptr<const Relation> relation;
  Row before;
  Row after;
  std::string bytes;
  /// Of a change that the log lacks since a foreign key made it: every row that it stands for was below this.
  Ancestor ancestor = 0;

  std::string_view text(const Cell& cell) const { return std::string_view(bytes).substr(cell.begin, cell.size); }
  std::size_t weight() const { return sizeof(Change) + bytes.size() + (before.size() + after.size()) * sizeof(Cell); }
};

/// One Change::Kind::overflow for each relation among `changes`.
inline std::vector<Change> as_overflow(const std::vector<Change>& changes) {
  std::set<RelationId> seen;
  std::vector<Change> few;
  for (const Change& change : changes) {
    if (!seen.insert(change.relation->id).second) continue;
    few.push_back({.kind = Change::Kind::overflow, .relation = change.relation});
  }
  return few;
}

using TransactionId = std::uint64_t;

/// A relation that became a part of another. A child of zero means that the parent's name may have meant another table.
struct Attachment {
  RelationId parent = 0;
  RelationId child = 0;
};

/// A committed transaction, or one piece of a large one. It may not be visible to other sessions yet.
struct Entry {
  TransactionId transaction = 0;
  Offset commit = 0;  ///< Where its commit record begins.
  std::vector<Change> changes;
  bool schema_changed = false;
  std::vector<Attachment> attachments;
  std::vector<std::string> redefined;  ///< Views and functions that it may have changed. See db::Derivation::objects.
  Micros time{0};  ///< Of the commit, by the database's clock, since 1970. Only for metrics; zero if it is not known.
};

struct Batch {
  std::vector<Entry> entries;  ///< In commit order.
  Offset through = 0;          ///< Every earlier commit is whole in this batch and those before it.
};

}  // namespace freshet::model
