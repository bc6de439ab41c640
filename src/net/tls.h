#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "net/descriptor.h"

struct ssl_ctx_st;
struct ssl_st;

namespace freshet::net {

/// Paths of PEM files. All may be empty.
struct TlsOptions {
  std::string ca;  ///< In place of the system's authorities.
  std::string certificate;
  std::string key;
  std::string server_name;  ///< What the server's certificate must name, in place of the host that is connected to.
};

struct FreeTls {
  void operator()(ssl_ctx_st* context) const;
  void operator()(ssl_st* session) const;
};

using TlsHandle = std::unique_ptr<ssl_st, FreeTls>;

/// How to make TLS connections. The server's certificate is always verified. Thread-safe.
class TlsClient {
 public:
  /// Reads the files. Throws ConfigError.
  explicit TlsClient(TlsOptions options) : options_(std::move(options)) { reload(); }

  /// An OpenSSL session that is ready for its handshake with `host`.
  TlsHandle session_for(const std::string& host) const;

  /// Reads the files again, for the sessions to come. Throws ConfigError, having changed nothing.
  void reload() const;

 private:
  TlsOptions options_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<ssl_ctx_st, FreeTls> context_;
};

/// TLS over a non-blocking socket, which must outlive it. Calls never wait, and throw ConnectionError.
class TlsSession {
 public:
  TlsSession(TlsHandle handle, const Descriptor& socket);

  /// Goes on with the handshake. Returns the poll() events that it waits for, or zero once it is done.
  short shake_hands();

  /// As Socket's. What try_send() has not taken must be offered again.
  std::size_t try_send(std::string_view bytes);
  std::string_view try_receive(std::span<char> buffer);

  /// Whether try_receive() has bytes to give that poll() cannot see.
  bool has_pending() const;

 private:
  short awaited_after(int result) const;

  TlsHandle handle_;
};

}  // namespace freshet::net
