#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::mysql {

/// One host of mysql://user:password@host:3306/database?ssl-mode=verify_identity&ssl-ca=FILE. mariadb:// means the
/// same.
struct Url {
  enum class Tls { disabled, preferred, required, verify_identity };

  std::string host;
  std::uint16_t port = 3306;
  std::string socket;  ///< A Unix socket, in place of the host and port.
  std::string user;
  std::string password;
  std::string database;
  Tls tls = Tls::preferred;
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;

  /// One for each host, as in mysql://user@one:3306,two:3306/database. Throws ConfigError, which never repeats the
  /// password.
  static std::vector<Url> parse(std::string_view text);

  /// For messages.
  std::string address() const;
};

}  // namespace freshet::mysql
