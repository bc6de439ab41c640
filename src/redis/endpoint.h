#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace freshet::redis {

/// Where a Redis server is, and how to log in to it.
struct Endpoint {
  std::string host = "127.0.0.1";
  std::uint16_t port = 6379;
  std::string user;
  std::string password;
  int database = 0;

  /// Reads redis://[[user]:password@]host[:port][/database]. Throws ConfigError, which never repeats the URL.
  static Endpoint parse(std::string_view url);

  /// "127.0.0.1:6379/0": safe to print.
  std::string address() const;
};

}  // namespace freshet::redis
