#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "gateway/cluster/client_scripts.h"
#include "gateway/cluster/cluster_commands.h"
#include "gateway/session/worker_context.h"

namespace freshet::gateway {

/// Takes one client's commands to the nodes of a cluster, and gives it the replies that one server would. Commands
/// other than FanOut::one_key must come one at a time. Only for the loop's thread.
class ClusterRelay : public std::enable_shared_from_this<ClusterRelay> {
 public:
  /// None is used after close().
  struct Client {
    std::function<UpstreamConnection&(const redis::Host&)> shared_link;
    ConnectionGroup::Open open_link;
    std::function<void()> on_state_lost;         ///< Its transaction or its watched keys have gone with a link.
    std::function<void()> on_blocking_received;  ///< See UpstreamConnection::send_blocking().
  };

  ClusterRelay(WorkerContext& context, Client client);

  void pass(const redis::Request& request, UpstreamConnection::OnFrame on_reply);

  /// See UpstreamConnection::finish().
  void finish();

  /// Closes the client's own links, which are of its former login.
  void login_changed();

  void close();

 private:
  /// One command on its way.
  struct Errand {
    std::string bytes;
    bool own = false;    ///< It needs a link of the client's own.
    bool watch = false;  ///< That link is the one for the transaction.
    bool blocks = false;
    std::function<void()> split;
    UpstreamConnection::OnFrame on_reply;
    Instant deadline;
    std::string refusal;  ///< Of its ASKING.
  };

  void begin(const redis::Request& request, UpstreamConnection::OnFrame on_reply);
  void dispatch(const Command& command, const redis::Request& request, UpstreamConnection::OnFrame done);
  void ended();
  void spread(const Command& command, const redis::Request& request, UpstreamConnection::OnFrame on_reply);
  void send_parts(const redis::Request& request, const std::vector<std::pair<redis::Host, redis::Request>>& parts,
                  UpstreamConnection::OnFrame on_reply);
  void split(const Command& command, const redis::Request& request, UpstreamConnection::OnFrame on_reply);
  void scan(redis::Request request, const UpstreamConnection::OnFrame& on_reply);
  void send(const std::shared_ptr<Errand>& errand, const redis::Destination& to);
  void answered(const std::shared_ptr<Errand>& errand, redis::Destination to, std::string_view reply);

  void begin_transaction(UpstreamConnection::OnFrame on_reply);
  void queue_unpinned(const Command& command, const redis::Request& request,
                      const UpstreamConnection::OnFrame& on_reply);
  void queue_first(const redis::Destination& to, const std::string& bytes, const UpstreamConnection::OnFrame& on_reply);
  void send_pinned(const redis::Request& request, bool unpins, UpstreamConnection::OnFrame on_reply);

  std::shared_ptr<Errand> errand_for(const redis::Request& request, UpstreamConnection::OnFrame on_reply) const;
  redis::Destination::Next follow(redis::Destination& to, std::string_view reply) const;
  redis::Host host_for(const Command& command, const redis::Request& request);
  const std::shared_ptr<UpstreamConnection>& own_link(const redis::Host& host);

  WorkerContext& context_;
  Client client_;
  ConnectionGroup own_;
  std::shared_ptr<UpstreamConnection> pinned_;  ///< It has the watched keys, or the transaction.
  redis::Host pinned_host_;
  bool in_transaction_ = false;       ///< With no pinned link, no node has been told yet: the first key will say which.
  std::vector<std::string> prelude_;  ///< What has been queued without keys meanwhile.
  std::size_t prelude_bytes_ = 0;
  ClientScripts scripts_;
  bool finishing_ = false;
  bool closed_ = false;

  std::shared_ptr<const redis::Layout> layout_;  ///< Of the running commands.
  std::size_t running_ = 0;
  bool redirected_ = false;  ///< One of them has been.
  std::vector<std::pair<redis::Request, UpstreamConnection::OnFrame>> held_;
};

}  // namespace freshet::gateway
