#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace freshet::db {

/// Gives the problem, with its fix, while several hosts of the database's URL are writable; otherwise nothing. It does
/// not block, and is thread-safe.
using SplitBrain = std::function<std::string()>;

inline std::string no_split_brain() {
  return {};
}

struct WritableHost {
  std::string address;
  std::string server;  ///< The same for two addresses of one server process.
};

/// Asks one host over one connection. Nothing if it takes no writes. Throws Error, and must not be used again.
using AskHost = std::function<std::optional<WritableHost>(Instant deadline)>;

/// `server` is as in WritableHost.
template <class Connection>
AskHost ask_over(std::shared_ptr<Connection> connection, std::string server) {
  return [connection = std::move(connection), server = std::move(server)](Instant deadline) {
    connection->set_deadline(deadline);
    return connection->is_read_only() ? std::nullopt : std::optional(WritableHost{connection->address(), server});
  };
}

/// Looks for a split brain among the hosts of a URL. It keeps a connection to each. Not thread-safe.
class HostSurvey {
 public:
  using Connect = std::function<AskHost(std::size_t host, Instant deadline)>;

  HostSurvey(std::size_t hosts, Connect connect) : connect_(std::move(connect)), hosts_(hosts > 1 ? hosts : 0) {}

  /// Whether there is anything to look for.
  bool has_rivals() const { return !hosts_.empty(); }
  /// See SplitBrain. A host that does not answer counts as not writable. Throws only Stopped.
  std::string split_brain();

 private:
  std::optional<WritableHost> ask(std::size_t host);

  Connect connect_;
  std::vector<AskHost> hosts_;
};

}  // namespace freshet::db
