#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string_view>

#include "gateway/auth/remembered_rights.h"
#include "gateway/commands/command_table.h"
#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {

/// Has Redis judge clients' logins. A link that is logged in stays so whatever becomes of the password, so no client
/// may use one, or the gateway's own, before Redis has let that client in.
class Authenticator {
 public:
  /// `reply` is the request's, or else why the client is not let in.
  using Answer = std::function<void(bool admitted, std::string_view reply)>;

  /// With `needs_password`, nobody is let in as the default user while that has no password.
  Authenticator(EventLoop& loop, Upstreams& upstreams, CommandTable& commands, RememberedRights& rights,
                bool needs_password)
      : loop_(loop), upstreams_(upstreams), commands_(commands), rights_(rights), needs_password_(needs_password) {}
  Authenticator(const Authenticator&) = delete;
  Authenticator& operator=(const Authenticator&) = delete;
  ~Authenticator();

  /// What a caller does about a Redis that is frozen. One that gives up is told of an outage.
  enum class IfFrozen : bool { waits, gives_up };

  /// Tries `login`, and then `request` unless it is empty. If that succeeds, the client is `login.after(request)`.
  void authenticate(const Login& login, const redis::Request& request, IfFrozen if_frozen, Answer answer);

  /// Whether it asks more of `login` than Redis does.
  bool guards(const Login& login) const { return needs_password_ && login.user == "default"; }

  /// Gives up silent links. Call it every second.
  void watch();

 private:
  struct Attempt {
    Login login;
    redis::Request request;
    IfFrozen if_frozen;
    Answer answer;  ///< Null once it has been answered, or begun anew.
    redis::Host host;
    Outages::Watch watch;
  };
  /// A link that tries one login at a time. Redis hangs up on a stranger who has over 1 KB of replies waiting.
  struct Desk {
    std::shared_ptr<UpstreamConnection> link;
    bool is_busy = false;

    bool is_gone() const { return link->lost() && !is_busy; }
  };
  struct Queue {
    std::vector<std::shared_ptr<Desk>> desks;
    std::deque<std::shared_ptr<Attempt>> waiting;
  };

  void begin_again(Attempt& attempt);
  void serve(const redis::Host& host);
  void try_at(const std::shared_ptr<Desk>& desk, const std::shared_ptr<Attempt>& attempt);
  void conclude(Attempt& attempt, std::string_view refusal, std::string_view reply);
  void fail_all(const redis::Host& host, std::string_view error);

  EventLoop& loop_;
  Upstreams& upstreams_;
  CommandTable& commands_;
  RememberedRights& rights_;
  bool needs_password_;
  std::map<redis::Host, Queue> queues_;
};

}  // namespace freshet::gateway
