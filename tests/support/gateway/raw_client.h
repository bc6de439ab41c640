#pragma once

#include <string>
#include <vector>

#include "net/socket.h"
#include "redis/resp/resp_parser.h"
#include "support/base_deployment.h"

namespace freshet::support {

/// A reply on one line: OK, -ERR text, 5, "value", nil, [a, b], {a, b} or >[a, b].
std::string spell_reply(const redis::Reply& reply);

/// A client that sends and receives exactly what the test says.
class RawClient {
 public:
  explicit RawClient(std::uint16_t port) : socket_(net::Socket::connect("127.0.0.1", port, now() + kPatience)) {}

  void send_bytes(std::string_view bytes) { socket_.send(bytes, now() + kPatience); }
  void send(const Keys& command) { send_bytes(redis::Pipeline().add_all(command).bytes()); }
  void send_all(const std::vector<Keys>& commands);

  /// Throws ConnectionError once the connection has ended.
  redis::Reply receive_reply();

  /// The next reply as spell_reply() has it, or "closed".
  std::string receive();

  /// As receive(), but nothing unless a whole reply has come already.
  std::optional<std::string> try_receive();
  /// Sends no more, and goes on listening.
  void end() { socket_.send_end(); }
  std::string operator()(const Keys& command) {
    send(command);
    return receive();
  }

  /// Sends them together, and returns their replies.
  Keys pipeline(const std::vector<Keys>& commands);

 private:
  net::Socket socket_;
  redis::RespParser parser_;
  std::vector<char> buffer_ = std::vector<char>(16'384);
  std::string_view unread_;
};

/// How spell_reply() has a string.
inline std::string bulk(const std::string& value) {
  return '"' + value + '"';
}

}  // namespace freshet::support
