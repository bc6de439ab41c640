#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gateway/upstream/upstream_connection.h"

namespace freshet::gateway {

/// What a user's clients hold once Redis has let them in. Its link does nothing but stay logged in as that user, and so
/// is closed whenever theirs would have been: by a restart, ACL DELUSER or CLIENT KILL.
struct AuthSession {
  std::shared_ptr<UpstreamConnection> link;
  std::vector<std::string> passwords;  ///< The last few that Redis has accepted, the newest last.

  bool is_valid() const { return !link->lost(); }

  /// Returns false if it was the newest already.
  bool accepted(const std::string& password) {
    constexpr std::size_t kMost = 4;
    if (!passwords.empty() && passwords.back() == password) return false;
    std::erase(passwords, password);
    if (passwords.size() == kMost) passwords.erase(passwords.begin());
    passwords.push_back(password);
    return true;
  }

  /// A client's login, as it can be used for a new link although its own password may have been withdrawn.
  Login lend(Login login) const {
    login.spare_passwords = passwords;
    if (!login.password) login.try_spare("WRONGPASS");
    if (login.password) std::erase(login.spare_passwords, *login.password);
    return login;
  }
};

}  // namespace freshet::gateway
