#pragma once

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "gateway/upstream/primaries.h"
#include "gateway/upstream/upstream_connection.h"

namespace freshet::gateway {

/// A link to each primary, for one purpose and login. Each is opened when it is first needed, and again after it is
/// lost.
class ConnectionGroup {
 public:
  using Open = std::function<std::shared_ptr<UpstreamConnection>(const redis::Host&)>;

  enum class Redirects { follow, report };

  ConnectionGroup(const Primaries& primaries, Open open) : primaries_(primaries), open_(std::move(open)) {}

  const std::shared_ptr<UpstreamConnection>& to(const redis::Host& host) {
    return to(host, [&] { return open_(host); });
  }

  /// The same, with another way to open it.
  template <class OpenOne>
  const std::shared_ptr<UpstreamConnection>& to(const redis::Host& host, const OpenOne& open) {
    std::shared_ptr<UpstreamConnection>& link = links_[host];
    if (link && link->lost()) primaries_.doubt();
    if (!link || link->lost()) link = open();
    return link;
  }

  const std::shared_ptr<UpstreamConnection>& for_key(std::string_view key) {
    return to(primaries_.layout()->node_for(key).host);
  }

  /// As UpstreamConnection::ask(), for the gateway's own commands. In a cluster it is as redis::Client::route(), but
  /// that TRYAGAIN is always left to the caller, and this must outlive the replies.
  void ask(const redis::Pipeline& commands, UpstreamConnection::OnReplies on_replies);

  /// As ask(), by `layout`.
  void ask(const redis::Layout& layout, const redis::Pipeline& commands, Redirects redirects,
           UpstreamConnection::OnReplies on_replies);

  /// Gives up links that are silent for `patience`. One to a server that is no longer a primary goes once it is silent
  /// or idle.
  void watch(Duration patience);

  bool idle() const;
  void clear() { links_.clear(); }

  template <class Action>
  void for_each(const Action& action) {
    for (const auto& [host, link] : links_) action(*link);
  }

 private:
  struct Asking;

  void take(const std::shared_ptr<Asking>& asking, std::size_t place, redis::Destination destination,
            redis::Reply reply);

  const Primaries& primaries_;
  Open open_;
  std::map<redis::Host, std::shared_ptr<UpstreamConnection>> links_;
};

/// As first_error(), but for those that say that a slot is moving.
std::string first_other_error(std::span<const redis::Reply> replies);

}  // namespace freshet::gateway
