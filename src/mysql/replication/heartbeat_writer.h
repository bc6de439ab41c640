#pragma once

#include <optional>
#include <string>

#include "model/position.h"
#include "mysql/client/connection.h"

namespace freshet::mysql {

/// The comment of a marker's table. It gives the format, and tells the table from one of the application's.
inline constexpr std::string_view kMarkerComment = "freshet format 1";

/// In the URL's database. `name` is the follower's.
std::string marker_table(const std::string& name);

std::string create_marker_statement(const std::string& name);

/// The comment of the table that has the marker's name; nothing if there is none.
std::optional<std::string> read_marker_comment(Connection& connection, const std::string& name);

/// Commits a marker: a row of Freshet's own. MySQL makes commits visible in the order of its log, so once that has
/// returned, all that was logged before it is visible. It has its own connection and never waits for it, since a commit
/// that is held back holds this one too.
class HeartbeatWriter {
 public:
  HeartbeatWriter(ConnectOptions connect, const std::string& name);

  /// Begins a commit for the log before `logged`, unless one is under way. A failure is only logged.
  void begin(model::Offset logged);

  /// The `logged` of the last commit that has returned.
  model::Offset reached();

 private:
  void give_up(const Error& error);

  ConnectOptions connect_;
  std::string statement_;
  std::optional<Connection> connection_;
  std::optional<model::Offset> under_way_;
  model::Offset reached_ = 0;
  Instant rest_until_{};
  Instant quiet_until_{};
};

}  // namespace freshet::mysql
