#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace freshet::mysql {

/// ER_SIGNAL_EXCEPTION. Freshet gives it to every error that it can tell a stored program made, whatever MYSQL_ERRNO
/// that chose.
inline constexpr unsigned kSignalled = 1644;

inline constexpr unsigned kDeadlock = 1213;

/// An error as the server sent it.
struct ErrorPacket {
  unsigned code = 0;
  std::string state;  ///< The five-character SQLSTATE.
  std::string message;

  /// Nothing if `packet` is of another kind.
  static std::optional<ErrorPacket> parse(std::string_view packet);

  /// Whether the code is one that Freshet acts on, with a state that the server never gives it.
  bool is_imitation() const;

  /// Whether the code is one with which a server, or a proxy before it, ends a session.
  bool may_end_session() const;
};

}  // namespace freshet::mysql
