#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "gateway/auth/auth_session.h"
#include "gateway/upstream/connection_group.h"
#include "gateway/upstream/outages.h"

namespace freshet::gateway {

/// The gateway's links to Redis. Each is opened when it is first needed, and again after it is lost.
class Upstreams {
 public:
  Upstreams(EventLoop& loop, ClientMemory& memory, redis::Endpoint endpoint, std::size_t most_bytes);
  ~Upstreams();
  Upstreams(const Upstreams&) = delete;
  Upstreams& operator=(const Upstreams&) = delete;

  Primaries& primaries() { return primaries_; }

  Outages& outages() { return outages_; }
  /// How the gateway itself logs in.
  const Login& own_login() const { return context_.own_login; }

  /// With that login. They are apart since Redis can pause writes, and write-behind may wait for replicas.
  ConnectionGroup& reading() { return reading_; }
  ConnectionGroup& writing() { return writing_; }
  ConnectionGroup& behind() { return behind_; }

  /// As writing(), with replies in the protocol of `client`.
  ConnectionGroup& writing_for(const Login& client) { return client.resp3 ? writing_resp3_ : writing_; }

  /// The users who have had a client lately.
  std::vector<std::string> users() const;

  /// For a login that Redis has just accepted.
  std::shared_ptr<AuthSession> auth_session_for(const Login& login);

  /// Is called when such a login has another password than the user's last.
  std::function<void(const Login&)> on_new_password;
  /// For that, on the other loops.
  void learn_password(const Login& login);

  /// Reads go apart from what Redis holds back while writes are paused.
  enum class Traffic : bool { reads, writes };
  /// For commands that neither block nor change the connection. `auth_session` is of the login's user.
  UpstreamConnection& shared(const Login& login, const std::shared_ptr<AuthSession>& auth_session,
                             const redis::Host& host, Traffic traffic);
  /// One that is the caller's alone.
  std::shared_ptr<UpstreamConnection> open(const Login& login, const redis::Host& host);

  /// Gives up silent links, closes unused ones, and keeps AuthSessions from looking idle. Call it every second.
  void watch();

  /// Gives up every link to a server that has ceased to be a primary. It may go on judging logins, or leave a
  /// subscriber waiting for ever. Call it often.
  void leave_deposed();

 private:
  struct KeptAuthSession {
    std::shared_ptr<AuthSession> auth_session;
    int unused_seconds = 0;
  };

  struct Shared {
    explicit Shared(const Primaries& primaries) : links(primaries, nullptr) {}

    ConnectionGroup links;
    int unused_seconds = 0;
  };

  Primaries primaries_;
  UpstreamConnection::Context context_;
  ConnectionGroup reading_;
  ConnectionGroup writing_;
  ConnectionGroup writing_resp3_;
  ConnectionGroup behind_;
  Outages outages_;
  std::map<std::string, KeptAuthSession> auth_sessions_;  ///< By user.
  /// By user, whether it has given a password, database, protocol and traffic.
  std::map<std::tuple<std::string, bool, int, bool, Traffic>, Shared> shared_;
  std::map<redis::Host, std::vector<std::weak_ptr<UpstreamConnection>>>
      opened_;                              ///< All links, if there is a topology.
  std::map<redis::Host, Instant> deposed_;  ///< When to leave each.
  std::shared_ptr<const redis::Layout> last_layout_;
};

}  // namespace freshet::gateway
