#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "net/socket.h"
#include "redis/endpoint.h"
#include "redis/resp.h"
#include "redis/resp_parser.h"

namespace freshet::redis {

/// Redis answered a command with an error. The connection is still in step.
class CommandError : public Error {
 public:
  using Error::Error;
};

/// One blocking connection. It never reconnects: callers rely on all its commands reaching one server process, in
/// order. Once it has thrown ConnectionError, it always does. Not thread-safe.
class Connection {
 public:
  /// Connects, logs in, selects the database and makes sure that the server answers, all within `timeout`.
  /// Throws ConnectionError.
  explicit Connection(const Endpoint& endpoint, Duration timeout = std::chrono::seconds(5));

  /// Sends the commands and returns a reply for each, error replies included. Throws ConnectionError if they have not
  /// all come by `deadline`, or if the bytes are not RESP. RESP3 pushes answer no command and are dropped.
  std::vector<Reply> exchange(const Pipeline& pipeline, Instant deadline);

  /// As exchange(), within the constructor's timeout, and the first error reply is thrown as CommandError.
  std::vector<Reply> run(const Pipeline& pipeline);

  /// run() for one command.
  Reply call(std::initializer_list<std::string_view> arguments);

  const Endpoint& endpoint() const { return endpoint_; }

 private:
  void log_in(Instant deadline);
  void select_database(Instant deadline);
  void ping(Instant deadline);

  /// One command of the handshake. Throws if its reply turns the connection itself away.
  Reply greet(std::initializer_list<std::string_view> arguments, Instant deadline);

  std::vector<Reply> transfer(net::Socket& socket, const Pipeline& pipeline, Instant deadline);

  /// Throws ConnectionError: "Redis at ADDRESS `problem`", now and from every later call.
  [[noreturn]] void fail(std::string_view problem);

  Endpoint endpoint_;
  Duration timeout_;
  std::optional<net::Socket> socket_;  ///< Empty once the connection is out of step.
  std::string failure_ = "The connection to Redis was left in the middle of a command.";
  RespParser parser_;
  std::vector<char> buffer_;
};

}  // namespace freshet::redis
