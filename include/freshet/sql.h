#pragma once

#include <freshet/freshet.h>

#include <map>

namespace freshet::sql {

struct Options {
  /// The primary: postgres://user:password@host:5432/database, or the same with mysql:// or mariadb://.
  std::string url = {};

  /// Replicas of it. They take turns at loads; one that is too far behind, or down, is passed over.
  std::vector<std::string> replicas = {};

  /// The most connections to each server for loads. Positions have up to four more, to the primary.
  std::size_t connections = 16;

  /// For one statement, unless its Miss has an earlier deadline.
  std::chrono::milliseconds timeout = std::chrono::seconds(5);

  /// For taking a position. Keep it under half of the Cache's timeout, so that a read that gets none can still load.
  std::chrono::milliseconds position_timeout = std::chrono::seconds(1);
};

/// Values for a query's `:name` parameters, as text. They are bound, never pasted.
using Parameters = std::map<std::string, std::string>;

/// Each column as the database prints it in a UTC, UTF-8 session; nothing for NULL.
using Row = std::vector<Value>;

/// Positions and loaders for a Cache. Every query runs alone in a read-only transaction on a connection of this
/// object's own, so its snapshot is always new. Thread-safe; copies share connections.
/// Calls throw ConnectionError, or Error with the database's message.
class Database {
 public:
  /// Connects when it is first used. Throws ConfigError.
  explicit Database(const Options& options);

  /// Covers every commit that is visible now.
  Position position() const;

  /// For freshet::Options. Its positions stand for the same commits as position(), but can lie earlier in the log.
  std::function<Position()> position_source() const;

  /// Loads the first column of the query's first row. No row, or a NULL, is "no such row".
  Loader loader(std::string query, Parameters parameters = {}) const;

  /// For loaders of your own: all rows, from a replica if `miss` allows that, else from the primary.
  std::vector<Row> rows(const Miss& miss, std::string_view query, const Parameters& parameters = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace freshet::sql
