#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gateway/commands/commands.h"
#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {

/// Who may log in and read which keys, for the reads that Redis has no part in: near hits, and loads while it is down.
/// It knows the gateway's own login, and what ACL GETUSER last said of the users who have had a client lately. Whatever
/// it is not sure of, it denies. Thread-safe.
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

  /// The reads that a user is known to be allowed.
  struct Reads {
    std::set<std::string, std::less<>> keys;
    std::vector<std::string> prefixes;
    std::set<CommandRole> roles;

    bool has(std::string_view key) const;
  };

  struct Recent {
    Reads reads;
    Instant until;
  };

  /// For while Redis is up: what it has said within two seconds, and since the last doubt_all().
  Recent recent(const std::string& user) const;
  /// Grows whenever recent() may have changed. It takes no lock.
  std::uint64_t version() const { return version_; }

 private:
  struct User : Reads {
    Instant asked;  ///< When every primary was last asked, and described it so.
    redis::Reply described;
    bool is_on = false;
    bool needs_no_password = false;
    std::set<std::string> password_digests;

    static User of(redis::Reply described);
  };

  bool is_own(const Login& login) const;
  /// These need the mutex.
  void ask_about(Upstreams& upstreams, const std::string& name);
  void take(Upstreams& upstreams, const std::string& name, redis::Reply described);
  /// `host` has just described the user, as it was at `asked`. In a cluster, each node has users of its own.
  void confirm(Upstreams& upstreams, const std::string& name, const redis::Host& host, Instant asked);
  User* find(const std::string& name);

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
  Instant all_doubted_{};
  alignas(64) std::atomic<std::uint64_t> version_ = 0;
};

}  // namespace freshet::gateway
