#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gateway/commands/commands.h"
#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {

/// Who may log in and read which keys, for while Redis cannot say. It knows the gateway's own login, and what ACL
/// GETUSER last said of the users who have had a client lately. Whatever it is not sure of, it denies. Only for the
/// loop's thread.
class RememberedRights {
 public:
  /// See Authenticator for `needs_password`.
  RememberedRights(Upstreams& upstreams, bool needs_password)
      : upstreams_(upstreams), needs_password_(needs_password) {}

  /// Asks Redis again. Call it every second.
  void refresh();
  /// Redis has let `login` in, or has refused its password.
  void note_verdict(const Login& login, bool admitted);
  /// The user's rights may have changed since the last refresh().
  void doubt(const std::string& user);
  void doubt_all() { users_.clear(); }

  bool admits(const Login& login) const;
  /// For a user who has been let in, and a role that reads keys.
  bool may_read(const std::string& user, CommandRole role, std::string_view key) const;

 private:
  struct User {
    redis::Reply described;
    bool is_on = false;
    bool needs_no_password = false;
    std::set<std::string> password_digests;
    std::set<std::string, std::less<>> keys;
    std::vector<std::string> prefixes;
    std::set<CommandRole> roles;

    static User of(redis::Reply described);
    bool has(std::string_view key) const;
  };

  bool is_own(const Login& login) const;
  void ask_about(const std::string& name);
  void take(const std::string& name, redis::Reply described);

  Upstreams& upstreams_;
  bool needs_password_;
  bool is_own_refused_ = false;
  bool may_ask_about_own_ = true;
  /// Without it, the gateway's user is taken to have the rules' keys, as it must, until Redis denies it one.
  std::optional<User> own_;
  bool is_own_doubted_ = false;
  std::map<std::string, User> users_;
  std::set<std::string> asked_;
  Instant next_question_{};
};

}  // namespace freshet::gateway
