#pragma once

#include <string>
#include <vector>

#include "redis/client/connection.h"

namespace freshet::redis {

/// A connection to one server, which announces the next change of each key that is read on it. Calls throw Error.
///
/// The server remembers a key's name until that change. So only keys that exist should be read, since another's name
/// might stay for good.
class TrackingConnection {
 public:
  TrackingConnection(const Endpoint& server, Duration timeout);
  TrackingConnection(const TrackingConnection&) = delete;
  TrackingConnection& operator=(const TrackingConnection&) = delete;

  /// Has the server not track the keys of the next command in `pipeline`.
  static void add_untracked(Pipeline& pipeline) { pipeline.add({"CLIENT", "CACHING", "NO"}); }

  Connection& connection() { return connection_; }

  /// What HELLO says, with the connection's id and the server's role.
  const Reply& greeting() const { return greeting_; }

  struct Changes {
    std::vector<std::string> names;
    bool is_flush = false;
  };

  /// Those that the connection has received since the last call.
  Changes take_changes() { return std::exchange(changes_, {}); }

 private:
  Connection connection_;
  Reply greeting_;
  Changes changes_;
};

}  // namespace freshet::redis
