#pragma once

#include <fmt/core.h>

#include <array>
#include <optional>
#include <string>

#include "base/text.h"
#include "net/reserved_port.h"
#include "support/base_deployment.h"

namespace freshet::support {

struct HttpAnswer {
  int status = 0;  ///< Zero if the connection closed without one.
  std::string head;
  std::string body;
};

inline net::Socket connect_for_http(std::uint16_t port) {
  return net::Socket::connect("127.0.0.1", port, now() + kPatience);
}

/// Reads until the server closes the connection.
inline HttpAnswer receive_answer(net::Socket& socket) {
  const Instant deadline = now() + kPatience;
  std::string bytes;
  std::array<char, 16'384> buffer{};
  try {
    for (;;) bytes += socket.receive(buffer, deadline);
  } catch (const ConnectionError&) {
    if (now() >= deadline) throw;
  }
  const std::size_t end = bytes.find("\r\n\r\n");
  if (end == std::string::npos) return {};
  return {std::stoi(bytes.substr(bytes.find(' '))), bytes.substr(0, end), bytes.substr(end + 4)};
}

inline HttpAnswer http_exchange(std::uint16_t port, const std::string& request) {
  net::Socket socket = connect_for_http(port);
  socket.send(request, now() + kPatience);
  return receive_answer(socket);
}

inline HttpAnswer http_get(std::uint16_t port, const std::string& target, const std::string& host = "127.0.0.1") {
  return http_exchange(port, fmt::format("GET {} HTTP/1.1\r\nHost: {}\r\n\r\n", target, host));
}

/// The [http] of one process.
class HttpPort {
 public:
  std::uint16_t number() const { return port_.number(); }
  std::string section() const { return fmt::format("[http]\nlisten = '127.0.0.1:{}'\n", number()); }
  HttpAnswer get(const std::string& target) const { return http_get(number(), target); }

  /// `series` is a name and its labels, as a scrape has them.
  std::optional<double> metric(const std::string& series) const {
    const std::string scrape = get("/metrics").body;
    const std::size_t found = scrape.find('\n' + series + ' ');
    if (found == std::string::npos) return std::nullopt;
    return std::stod(scrape.substr(found + series.size() + 2));
  }

  bool reaches(const std::string& series, double value) const {
    return eventually([&] { return metric(series) == value; });
  }

 private:
  net::ReservedPort port_;
};

}  // namespace freshet::support
