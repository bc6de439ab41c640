#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/database.h"
#include "db/schema.h"
#include "model/position.h"

namespace freshet::db {

/// Is told of each thing that has been done, as it is done.
using Report = std::function<void(const std::string&)>;

/// Each message has its fix.
struct Diagnosis {
  std::vector<std::string> problems;  ///< A follower would not run, or not as the rules say.
  std::vector<std::string> warnings;  ///< Something is weaker, or slower, than it could be.
};

struct TableOutline {
  /// A foreign key of one column.
  struct Link {
    std::string column;
    std::string table;  ///< Its `sql_name`.
    std::string target;
  };

  std::string name;                  ///< With its schema, if the session would not find it without.
  std::string reference;             ///< The same, with quotes where a rule's `on` needs them.
  std::string sql_name;              ///< The same, for a statement.
  std::vector<std::string> key;      ///< The primary key, else some unique index; empty if it has neither.
  std::vector<std::string> sql_key;  ///< The same, for a statement.
  std::string schema;
  std::string bare_name;
  bool in_default_schema = false;
  std::vector<std::string> unique;  ///< The columns that have a unique index to themselves.
  std::vector<Link> links;

  bool refers_to(const TableOutline& other) const {
    return std::ranges::count(links, other.sql_name, &Link::table) > 0;
  }
};

struct LogState {
  std::optional<std::string> leader;  ///< Where it connects from, which is empty if that is not known.
  std::uint64_t retained = 0;         ///< Bytes of log that the database keeps for Freshet's sake.
  std::string retention_problem;      ///< With its fix; empty if there is none.
  std::string unbounded;              ///< The same, if nothing limits `retained` and the user has not allowed that.
};

/// The primary, as the commands need it, for one follower's name and rules. It is one connection. Calls throw Error.
/// Not thread-safe.
class Source {
 public:
  virtual ~Source() = default;

  /// For messages.
  virtual std::string address() const = 0;

  virtual model::Position barrier() = 0;

  /// Puts something in the log, and returns a position that covers it. A watermark that covers that is from a follower
  /// that ran after the call, and had looked at its rules and the schema. Nothing if Freshet does not write to this
  /// log.
  virtual std::optional<model::Position> mark_log() = 0;

  /// The bytes of log between two offsets of the present era, of which `from` is the lower.
  virtual std::uint64_t log_between(model::Offset from, model::Offset to) = 0;

  /// Nothing if the database has yet to be set up. Retaining more than `alarm` bytes is a problem.
  virtual std::optional<LogState> log_state(std::uint64_t alarm) = 0;

  /// What it has for the rules now, whether or not they fit it.
  virtual std::shared_ptr<const Schema> schema() = 0;

  /// The same, but throws ConfigError if a rule names something that is not there.
  virtual std::shared_ptr<const Schema> fitting_schema() = 0;

  /// Throws unless a follower could start. With `read_only`, one that changes nothing.
  virtual void require_ready(bool read_only) = 0;

  /// A message, with its fix, if a follower's first start would do what set_up() refuses to; otherwise empty.
  virtual std::string first_start_problem() { return {}; }

  /// Changes nothing.
  virtual Diagnosis diagnose() = 0;

  /// Makes the database ready. It looks for reasons to refuse before it changes anything, and wherever it stops, the
  /// application's writes still work.
  virtual void set_up(const Report& report) = 0;

  /// What set_up() would run, as a script for an administrator.
  virtual std::string setup_script() = 0;

  /// Removes what set_up() made. Throws while a follower runs.
  virtual void tear_down(const Report& report) = 0;

  /// Calls `each` with every row of `query`, in bounded memory. It holds a snapshot meanwhile, so `each` must be quick.
  virtual void read_all(const std::string& query, const std::function<void(const Values&)>& each) = 0;

  /// The application's tables that can be followed.
  virtual std::vector<TableOutline> list_tables() = 0;
};

}  // namespace freshet::db
