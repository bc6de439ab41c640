#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gateway/commands/commands.h"
#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {

/// Who may log in and read which keys, for while Redis cannot say. It knows the gateway's own login, and what ACL
/// GETUSER last said of the users who have had a client lately. Whatever it is not sure of, it denies. Thread-safe.
class RememberedRights {
 public:
  /// See Authenticator for `needs_password`.
  RememberedRights(Login own_login, bool needs_password)
      : own_login_(std::move(own_login)), needs_password_(needs_password) {}

  enum class Whom : bool { newcomers, everyone };
  /// Notes the users of a loop's `upstreams`, and asks Redis over its links. Each loop calls it every second, and one
  /// of them for everyone.
  void refresh(Upstreams& upstreams, Whom whom);
  /// Redis has let `login` in, or has refused its password.
  void note_verdict(const Login& login, bool admitted);
  /// The user's rights may have changed since the last refresh().
  void doubt(const std::string& user);
  void doubt_all();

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
  /// These need the mutex.
  void ask_about(Upstreams& upstreams, const std::string& name);
  void take(Upstreams& upstreams, const std::string& name, redis::Reply described);

  const Login own_login_;
  const bool needs_password_;
  mutable std::mutex mutex_;
  std::map<const Upstreams*, std::vector<std::string>> users_of_loop_;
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
