#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/time.h"

struct pg_conn;

namespace freshet::postgres {

using Handle = std::unique_ptr<pg_conn, void (*)(pg_conn*)>;

/// What libpq last had to say of `connection`, on one line.
std::string libpq_message(const pg_conn* connection);

/// Logs in to the hosts of a URL one at a time. Given the whole list, libpq would wait for seconds at a host that
/// hangs, for each connection anew and past any deadline.
class Dialer {
 public:
  /// Unless `standby`, a server in recovery is refused, whatever the URL says. Throws ConfigError, which never repeats
  /// the URL.
  Dialer(const std::string& url, bool replication, bool standby);

  std::size_t hosts() const { return hosts_; }

  /// The URL's connect_timeout.
  std::optional<Duration> patience() const;

  /// For a URL with one host. It may be a name with several addresses, and each of them gets at least two seconds.
  /// Throws ConnectionError.
  Handle dial(std::optional<Instant> deadline) const;

  /// For a URL with several. Throws ConnectionError or Stopped.
  Handle dial(std::size_t host, Instant deadline, const std::stop_token& stop) const;

 private:
  [[noreturn]] void refuse(const std::string& cause) const;

  std::map<std::string, std::string> settings_;
  bool replication_;
  std::size_t hosts_ = 1;
};

}  // namespace freshet::postgres
