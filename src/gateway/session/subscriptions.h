#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>

#include "redis/resp/request_parser.h"

namespace freshet::gateway {

/// Tells the frames that Redis sends unasked, on one client's own link, from those that answer a request.
class Subscriptions {
 public:
  /// For a command of the SUBSCRIBE family. No other request may be under way until it is answered. Its answer is the
  /// last of its confirmations.
  void expect(const redis::Request& request);
  void monitor() { monitoring_ = true; }

  /// Call it for each frame, in order.
  bool is_push(std::string_view frame, bool resp3);

  bool listening() const;

  /// Whether Redis now refuses all commands on keys.
  bool restricted(bool resp3) const { return monitoring_ || (!resp3 && listening()); }

 private:
  std::array<std::set<std::string, std::less<>>, 3> names_;  ///< Channels, patterns and shard channels, in wire form.
  std::string expected_;                                     ///< The command, in upper case; empty if there is none.
  std::size_t missing_ = 0;
  bool monitoring_ = false;
};

/// A pushed frame without Freshet's own keys, if it is a message of CLIENT TRACKING that names some. It is empty if it
/// names no others.
std::optional<std::string> without_own_keys(std::string_view frame);

}  // namespace freshet::gateway
