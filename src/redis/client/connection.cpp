#include "redis/client/connection.h"

#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "redis/client/topology.h"

namespace freshet::redis {
namespace {

constexpr std::size_t kReceiveBufferBytes = std::size_t{64} * 1024;

bool is_error_reply(const Reply& reply, std::string_view prefix = "") {
  return reply.type == Reply::Type::error && reply.text.starts_with(prefix);
}

bool is_status_reply(const Reply& reply, std::string_view text) {
  return reply.type == Reply::Type::status && reply.text == text;
}

}  // namespace

bool is_unavailable(const Error& error) {
  return dynamic_cast<const ConnectionError*>(&error) != nullptr ||
         std::string_view(error.what()).find("CLUSTERDOWN") != std::string_view::npos;
}

template <class Failure>
void Connection::fail(std::string_view problem) {
  socket_.reset();
  failure_ = fmt::format("{} at {} {}", peer_ == Peer::sentinel ? "Sentinel" : "Redis", endpoint_.address(), problem);
  throw Failure(failure_);
}

Connection::Connection(const Endpoint& endpoint, Duration timeout, Peer peer)
    : endpoint_(endpoint), timeout_(timeout), peer_(peer), buffer_(kReceiveBufferBytes) {
  const Instant deadline = now() + timeout;
  if (!endpoint.topology) {
    open(deadline);
    return;
  }
  const std::shared_ptr<const Layout> layout = endpoint.topology->fresh_layout(now() + timeout * 3 / 4);
  for (const Node& node : layout->nodes) {
    const bool is_last = &node == &layout->nodes.back();
    endpoint_ = endpoint.at(node.host);
    parser_ = {};
    try {
      open(is_last ? deadline : now() + (deadline - now()) / 2);
      return;
    } catch (const ConnectionError&) {
      if (is_last) throw;
    }
  }
}

void Connection::open(Instant deadline) {
  try {
    socket_ = net::Socket::connect(endpoint_.host, endpoint_.port, deadline);
  } catch (const ConnectionError& error) {
    fail(fmt::format("cannot be reached: {}. Check that it is running, and the host and port in its URL.",
                     error.what()));
  }
  try {
    if (endpoint_.tls) socket_->secure(*endpoint_.tls, endpoint_.host, deadline);
  } catch (const ConnectionError& error) {
    fail(fmt::format(
        "failed the TLS handshake: {}. Check that this is its TLS port, and tls_ca and tls_server_name in its URL.",
        error.what()));
  }
  if (!endpoint_.user.empty() || !endpoint_.password.empty()) log_in(deadline);
  if (endpoint_.database != 0) select_database(deadline);
  ping(deadline);
  if (endpoint_.no_touch && peer_ == Peer::server) exchange(Pipeline().add({"CLIENT", "NO-TOUCH", "ON"}), deadline);
}

bool Connection::start(const Pipeline& pipeline) {
  if (!socket_) throw ConnectionError(failure_);
  try {
    started_ = socket_->try_send(pipeline.bytes());
    return started_ == pipeline.bytes().size();
  } catch (const ConnectionError& error) {
    fail(fmt::format("is not answering: {}.", error.what()));
  }
}

std::vector<Reply> Connection::exchange(const Pipeline& pipeline, Instant deadline) {
  if (!socket_) throw ConnectionError(failure_);
  // The socket is put back only on success, so no exception can leave a late reply for the next command to read.
  net::Socket socket = *std::exchange(socket_, std::nullopt);
  try {
    std::vector<Reply> replies = transfer(socket, pipeline, deadline);
    socket_ = std::move(socket);
    return replies;
  } catch (const ConnectionError& error) {
    fail(fmt::format("is not answering: {}.", error.what()));
  } catch (const FormatError& error) {
    fail(fmt::format("broke the Redis protocol: {}. Check that this is a Redis port without TLS.", error.what()));
  }
}

std::vector<Reply> Connection::run(const Pipeline& pipeline) {
  std::vector<Reply> replies = exchange(pipeline, now() + timeout_);
  for (const Reply& reply : replies) require_success(reply);
  return replies;
}

std::vector<Reply> Connection::run_in_cluster(const Pipeline& pipeline) {
  std::vector<Reply> replies = exchange(pipeline, now() + timeout_);
  for (const Reply& reply : replies) {
    if (!is_about_slot(reply)) require_success(reply);
  }
  return replies;
}

void Connection::require_success(const Reply& reply) {
  if (is_error_reply(reply, "MOVED ")) {
    fail(fmt::format("is a node of a cluster, and answered {}. Begin its URL with redis+cluster://.",
                     quoted(reply.text)));
  }
  // After a failover the same name leads to the new primary, but only a new connection gets there.
  if (is_error_reply(reply, "READONLY") || is_error_reply(reply, "MASTERDOWN")) {
    fail("is a replica. Unless a failover is under way, put the primary in its URL.");
  }
  if (is_error_reply(reply)) {
    throw CommandError(fmt::format("Redis at {} refused a command: {}", endpoint_.address(), one_line(reply.text)));
  }
}

Reply Connection::call(std::initializer_list<std::string_view> arguments) {
  return std::move(run(Pipeline().add(arguments)).front());
}

void Connection::log_in(Instant deadline) {
  const Reply reply = endpoint_.user.empty() ? greet({"AUTH", endpoint_.password}, deadline)
                                             : greet({"AUTH", endpoint_.user, endpoint_.password}, deadline);
  if (is_status_reply(reply, "OK")) return;
  // The reply is never shown: a server that does not know AUTH repeats its arguments.
  if (reply.text.find("without any password configured") != std::string::npos) {
    fail<LoginRefused>("has no password, but its URL gives one. Remove the password from the URL.");
  }
  fail<LoginRefused>(fmt::format("refused the login of user {}. Check the user and the password in its URL.",
                                 quoted(endpoint_.user.empty() ? "default" : endpoint_.user)));
}

void Connection::select_database(Instant deadline) {
  const Reply reply = greet({"SELECT", std::to_string(endpoint_.database)}, deadline);
  if (is_status_reply(reply, "OK")) return;
  if (is_error_reply(reply, "BUSY")) fail("is busy with a script.");
  fail<LoginRefused>(fmt::format("cannot select database {}: {}. Check the number at the end of its URL.",
                                 endpoint_.database, quoted(reply.text)));
}

void Connection::ping(Instant deadline) {
  const Reply reply = greet({"PING"}, deadline);
  // A user whose ACL leaves out PING has still been answered.
  if (is_status_reply(reply, "PONG") || is_error_reply(reply, "NOPERM")) return;
  fail(fmt::format("is not ready: it answered PING with {}.", quoted(reply.text)));
}

Reply Connection::greet(std::initializer_list<std::string_view> arguments, Instant deadline) {
  Reply reply;
  try {
    reply = std::move(exchange(Pipeline().add(arguments), deadline).front());
  } catch (const ConnectionError&) {
    // Either mistake looks like a server that hangs up at once.
    if (now() >= deadline || failure_.ends_with("TLS.")) throw;
    failure_ += endpoint_.tls ? " If it asks for a client certificate, add tls_certificate and tls_key to its URL."
                              : " If this is a TLS port, begin its URL with rediss.";
    throw ConnectionError(failure_);
  }
  if (is_error_reply(reply, "NOAUTH") && peer_ == Peer::sentinel) {
    fail("needs a password. Add ?sentinel_password=PASSWORD to the URL.");
  }
  if (is_error_reply(reply, "NOAUTH"))
    fail<LoginRefused>("needs a password. Put it in the URL: redis://:PASSWORD@HOST:PORT");
  if (is_error_reply(reply, "LOADING")) fail("is still loading its data. Try again once it has finished.");
  if (is_error_reply(reply, "DENIED")) {
    fail<LoginRefused>(
        "is in protected mode and serves only its own machine. Give it a password, and put that in its URL.");
  }
  if (is_error_reply(reply, "ERR max number of clients")) {
    fail("has too many clients. Close some, or raise its maxclients setting.");
  }
  return reply;
}

std::vector<Reply> Connection::transfer(net::Socket& socket, const Pipeline& pipeline, Instant deadline) {
  using Ready = net::Socket::Ready;
  std::vector<Reply> replies;
  replies.reserve(pipeline.commands());
  std::string_view unsent = pipeline.bytes().substr(std::exchange(started_, 0));
  MemoryCharge charge(endpoint_.budget);
  std::size_t received = 0;
  // Sending and receiving take turns: a peer whose replies are not read may stop reading commands.
  while (replies.size() < pipeline.commands()) {
    if (!unsent.empty()) unsent.remove_prefix(socket.try_send(unsent));
    socket.wait(unsent.empty() ? Ready::to_receive : Ready::to_do_either, deadline);
    received += receive(socket, replies);
    // A string that grows has room for twice its bytes.
    charge.require(2 * received);
  }
  // It stops at some point, although pushes may never stop coming.
  constexpr int kMostReadsOfPushes = 256;
  for (int reads = 0; on_push_ && pipeline.commands() == 0 && reads < kMostReadsOfPushes; ++reads) {
    if (receive(socket, replies) == 0) break;
  }
  if (replies.size() > pipeline.commands() || !unsent.empty()) throw FormatError("a reply came that answers nothing");
  return replies;
}

std::size_t Connection::receive(net::Socket& socket, std::vector<Reply>& replies) {
  std::string_view received = socket.try_receive(buffer_);
  const std::size_t size = received.size();
  while (std::optional<Reply> reply = parser_.parse(received)) {
    if (reply->type != Reply::Type::push || (on_push_ && on_push_(*reply))) replies.push_back(std::move(*reply));
  }
  return size;
}

}  // namespace freshet::redis
