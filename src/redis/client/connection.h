#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "net/socket.h"
#include "redis/client/endpoint.h"
#include "redis/resp/resp.h"
#include "redis/resp/resp_parser.h"

namespace freshet::redis {

/// Redis answered a command with an error. The connection is still in step.
class CommandError : public Error {
 public:
  using Error::Error;
};

/// Whether `error` says that its server cannot be reached, or that a cluster serves no keys for now.
bool is_unavailable(const Error& error);

/// One blocking connection. It never reconnects: callers rely on all its commands reaching one server process, in
/// order. Once it has thrown ConnectionError, it always does. Not thread-safe.
class Connection {
 public:
  enum class Peer { server, sentinel };

  /// Connects, logs in, selects the database and makes sure that the server answers, all within `timeout`. With a
  /// topology, it connects to the first primary that does. Throws ConnectionError.
  explicit Connection(const Endpoint& endpoint, Duration timeout = std::chrono::seconds(5), Peer peer = Peer::server);

  /// Sends as much as it can without waiting, so that several servers work at once. exchange() or run() must follow,
  /// with the same pipeline. Returns whether it sent all.
  bool start(const Pipeline& pipeline);

  /// Sends the commands and returns a reply for each, error replies included. Throws ConnectionError if they have not
  /// all come by `deadline`, or if the bytes are not RESP. For RESP3 pushes, see on_push().
  std::vector<Reply> exchange(const Pipeline& pipeline, Instant deadline);

  /// As exchange(), within the constructor's timeout, and the first error reply is thrown as CommandError.
  std::vector<Reply> run(const Pipeline& pipeline);

  /// As run(), but it returns MOVED, ASK and TRYAGAIN.
  std::vector<Reply> run_in_cluster(const Pipeline& pipeline);

  /// Throws if `reply`, which exchange() has given, is an error, as run() would have.
  void require_success(const Reply& reply);

  /// run() for one command.
  Reply call(std::initializer_list<std::string_view> arguments);

  /// `handler` is given each RESP3 push, and returns whether that answers a command. Without one, pushes are dropped.
  void on_push(std::function<bool(Reply& push)> handler) { on_push_ = std::move(handler); }

  /// Gives the handler the pushes that have come, without waiting for more. Throws as exchange() does.
  void receive_pushes() { exchange({}, now()); }

  /// Returns once something has come for receive_pushes(), or `other` can be read, or `deadline` has come.
  void await_pushes(Instant deadline, const net::Descriptor& other = {}) {
    if (socket_) socket_->wait_to_receive(other, deadline);
  }

  Duration timeout() const { return timeout_; }

  /// Of the one server.
  const Endpoint& endpoint() const { return endpoint_; }

 private:
  void open(Instant deadline);
  void log_in(Instant deadline);
  void select_database(Instant deadline);
  void ping(Instant deadline);

  /// One command of the handshake. Throws if its reply turns the connection itself away.
  Reply greet(std::initializer_list<std::string_view> arguments, Instant deadline);

  std::vector<Reply> transfer(net::Socket& socket, const Pipeline& pipeline, Instant deadline);

  /// Takes what has come, without waiting. Returns how many bytes that was.
  std::size_t receive(net::Socket& socket, std::vector<Reply>& replies);

  /// Throws ConnectionError: "Redis at ADDRESS `problem`", now and from every later call.
  template <class Failure = ConnectionError>
  [[noreturn]] void fail(std::string_view problem);

  Endpoint endpoint_;
  Duration timeout_;
  Peer peer_;
  std::size_t started_ = 0;            ///< The bytes that start() has sent.
  std::optional<net::Socket> socket_;  ///< Empty once the connection is out of step.
  std::string failure_ = "The connection to Redis was left in the middle of a command.";
  std::function<bool(Reply&)> on_push_;
  RespParser parser_;
  std::vector<char> buffer_;
};

}  // namespace freshet::redis
