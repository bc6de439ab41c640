#pragma once

#include <optional>
#include <string>
#include <vector>

#include "redis/client/endpoint.h"
#include "redis/resp/request_parser.h"
#include "redis/resp/resp.h"

namespace freshet::gateway {

/// What a client has told Redis about its connection, and another connection must be told to stand in for it.
struct Login {
  std::string user = "default";
  std::optional<std::string> password;
  int database = 0;
  bool resp3 = false;
  std::string name;
  /// To try in turn if `password` has been withdrawn since the client was let in.
  std::vector<std::string> spare_passwords;

  static Login of(const redis::Endpoint& endpoint);

  /// The commands that make a new connection this one.
  redis::Pipeline greeting() const;

  /// If Redis's `error` is about the password, takes the next spare one. Returns whether it did.
  bool try_spare(std::string_view error);

  /// What it is once Redis has accepted `request`: an AUTH, a HELLO, a SELECT, or a CLIENT with a subcommand.
  Login after(const redis::Request& request) const;
};

}  // namespace freshet::gateway
