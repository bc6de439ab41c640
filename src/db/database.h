#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "db/change_log.h"
#include "db/schema.h"
#include "db/shape_query.h"
#include "db/statement_error.h"

namespace freshet::db {

/// A query failed or found too much. The database is still usable.
class LookupError : public StatementError {
 public:
  using StatementError::StatementError;

  static LookupError from(const Error& cause) { return {cause.what(), without_rows(cause)}; }
};

/// A statement was refused because row security would have hidden rows from it. The message has the fix.
class RowSecurityError : public Error {
 public:
  using Error::Error;
};

/// Covers every commit that was visible when it was taken.
struct Barrier {
  model::Position position;
  bool flushed = true;  ///< If not, the log may not get this far until someone writes: see Database::nudge().
};

enum class Depth {
  quick,  ///< While schema changes are announced, it only makes sure that they still are.
  /// It also looks for changes that were not announced, and may leave those for a later call: see Review::unfinished.
  routine,
  full,
};

struct Review {
  std::shared_ptr<const Schema> schema;  ///< The same object for as long as nothing has changed.
  bool quiet = false;                    ///< No transaction was writing, so no commit was logged but invisible.
  bool unfinished = false;               ///< A routine review goes on in the background. Ask for another soon.
};

/// SQL values as text; nothing stands for NULL.
using Values = std::vector<std::optional<std::string>>;

/// A lookup that finds more rows fails.
inline constexpr std::size_t kMostFoundRows = 200'000;

struct FoundRow {
  std::size_t asked = 0;  ///< The index of the arguments that found it.
  Values values;          ///< One for each of the lookup's columns in the latest Review.
};

/// All that some rows are below; nothing if that is too much, or cannot be told.
using Ancestors = std::optional<std::vector<model::Ancestor>>;

struct FollowOptions {
  model::Offset from = 0;  ///< Zero: as early as possible.
  /// If not empty, the reason to give up the log that has been retained and to start at its end.
  std::string skip_because;
  std::string era;     ///< The present one, if the log is to have an anchor.
  std::string anchor;  ///< One that a log has given in `era`, if there is any.
};

struct TraceOptions {
  std::string era;           ///< The present one.
  std::string anchor;        ///< One that a log of the same database gave in an earlier era.
  model::Offset resume = 0;  ///< Where the follower of that era would go on.
};

struct Continuity {
  /// No commit has been lost since, and the log has them all, at the offsets that they had.
  bool unbroken = false;
  bool restarted = false;  ///< It is unbroken although the server has restarted.
  std::string doubt;       ///< Why it may be broken, if that is known. It speaks of the database as "it".
};

/// The database takes its log from a follower that it has not heard from for this long, so that another can lead.
inline constexpr std::chrono::seconds kLeaderSilence{3};
inline constexpr Millis kLeaderPulse{500};

/// The primary, as the follower needs it. Every call has a deadline, and throws ConnectionError when that passes or
/// the link fails. It never reconnects. Not thread-safe.
class Database {
 public:
  virtual ~Database() = default;

  /// Takes the log. Throws LogBusy.
  virtual std::unique_ptr<ChangeLog> follow(const FollowOptions& options) = 0;

  /// Whether the present era only continues an earlier one. It says no when unsure.
  virtual Continuity trace(const TraceOptions& /*options*/) { return {}; }

  /// Whether a restart can change the rows of one of the rules' tables, with nothing in the log. As of the latest
  /// Review.
  virtual bool is_volatile(const std::string& /*table*/) { return false; }

  /// Whether some follower has the log. It is cheap enough to ask many times a second.
  virtual bool followed() { return false; }

  /// For each of these committed transactions, whether every snapshot from now on sees it.
  virtual std::vector<bool> visible(std::span<const model::TransactionId> transactions) = 0;

  virtual Barrier barrier() = 0;

  /// Commits something of no consequence, so that the log gets past every barrier taken so far.
  virtual void nudge() = 0;

  /// The schema, with every change that was visible when the call began. A table that has dropped out of the log is
  /// put back first, where that is possible.
  virtual Review review(Depth depth) = 0;

  /// Has `shapes` follow the rules in every later Review, in place of any earlier ones. Call review() next, at full
  /// depth. Throws LookupError, having changed nothing, if one of them cannot be looked at.
  virtual void follow_shapes(std::span<const ShapeQuery> /*shapes*/) {}

  /// This connection's session, as a client of FRESHET.MEMO would give it.
  virtual std::string session() { return "{}"; }

  /// Whether `relation` has never had a row. False when unsure.
  virtual bool never_written(model::RelationId relation) = 0;

  /// Runs a `via` query for each of `arguments`, in snapshots that begin after the call. Throws LookupError.
  virtual std::vector<FoundRow> lookup(model::LookupId query, std::span<const Values> arguments) = 0;

  /// For each of `keys`, which has a value for each of the rule's placeholders, the ancestors of the rows that have
  /// those values, in snapshots that begin after the call. `entry` is one of the latest Review's lineages. Throws
  /// LookupError.
  virtual std::vector<Ancestors> ancestors(model::LookupId /*entry*/, std::span<const Values> keys) {
    return std::vector<Ancestors>(keys.size());
  }
};

}  // namespace freshet::db
