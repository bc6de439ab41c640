#pragma once

#include <functional>
#include <string>

#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {

/// Has Redis judge clients' logins. A link that is logged in stays so whatever becomes of the password, so no client
/// may use one, or the gateway's own, before Redis has let that client in.
class Authenticator {
 public:
  /// `reply` is the request's, or else why the client is not let in.
  using Answer = std::function<void(bool admitted, std::string_view reply)>;

  /// With `needs_password`, nobody is let in as the default user while that has no password.
  Authenticator(Upstreams& upstreams, bool needs_password) : upstreams_(upstreams), needs_password_(needs_password) {}

  /// Tries `login`, and then `request` unless it is empty. If that succeeds, the client is `login.after(request)`.
  void authenticate(const Login& login, const redis::Request& request, Answer answer);

  /// Whether it asks more of `login` than Redis does.
  bool guards(const Login& login) const { return needs_password_ && login.user == "default"; }

 private:
  Upstreams& upstreams_;
  bool needs_password_;
};

}  // namespace freshet::gateway
