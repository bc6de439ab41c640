#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/time.h"
#include "net/descriptor.h"
#include "net/tls.h"

namespace freshet::net {

/// Waits for one of poll()'s `events`, or for an error on `descriptor`. Returns false if `deadline` came first.
bool wait_for_events(const Descriptor& descriptor, short events, Instant deadline);

/// A TCP connection with TCP_NODELAY and keepalive, which never raises SIGPIPE and is closed on exec.
///
/// Every failure, the peer's closing included, is a ConnectionError that holds the bare cause, such as "Connection
/// refused": the caller knows who the peer is and what to advise. Without TLS, one thread may send while another
/// receives.
class Socket {
 public:
  /// Tries each address of `host` in turn.
  static Socket connect(const std::string& host, std::uint16_t port, Instant deadline);

  /// Takes over a non-blocking TCP socket.
  explicit Socket(Descriptor descriptor);

  /// Makes the handshake, after which all goes over TLS.
  void secure(const TlsClient& client, const std::string& host, Instant deadline);

  /// Sends all of `bytes`.
  void send(std::string_view bytes, Instant deadline);

  /// Tells the peer that no more will come.
  void send_end();

  /// Receives at least one byte into `buffer`, which must not be empty, and returns the part that it filled.
  std::string_view receive(std::span<char> buffer, Instant deadline);

  /// Sends what fits without waiting, which may be nothing, and returns how many bytes that was.
  std::size_t try_send(std::string_view bytes);

  /// As receive(), but returns nothing rather than wait.
  std::string_view try_receive(std::span<char> buffer);

  enum class Ready { to_receive, to_send, to_do_either };

  /// Returns once the matching try_ call would make progress or fail. Throws if `deadline` comes first.
  void wait(Ready ready, Instant deadline);

  /// Returns once try_receive() would make progress or fail, or `other` can be read, or `deadline` has come.
  void wait_to_receive(const Descriptor& other, Instant deadline);

 private:
  Descriptor descriptor_;
  std::optional<TlsSession> tls_;
};

}  // namespace freshet::net
