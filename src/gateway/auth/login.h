#pragma once

#include <memory>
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
  /// Who selects the database, if `user` may not. A client can have selected it before it logged in as that user.
  std::shared_ptr<const Login> selector;

  static Login of(const redis::Endpoint& endpoint);

  /// The commands that make a new connection this one.
  redis::Pipeline greeting() const;

  /// If Redis's `error` is about the password, takes the next spare one. Returns whether it did.
  bool try_spare(std::string_view error);

  /// If Redis's `error` may be about SELECT, has `gateway` select. Returns whether it did.
  bool try_selector(std::string_view error, const Login& gateway);

  /// What it is once Redis has accepted `request`: an AUTH, a HELLO, a SELECT, or a CLIENT with a subcommand.
  Login after(const redis::Request& request) const;
};

/// For a CLIENT command: whether it only tells Redis about the client. Nearly every client sends these, and should not
/// get a link of its own for that.
bool is_about_login(const redis::Request& request);

}  // namespace freshet::gateway
