#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/occasional_log.h"
#include "gateway/services.h"
#include "gateway/upstream/upstreams.h"

namespace freshet::gateway {

/// Puts writes in the backlog over one link, and so on one server, in the order of the calls. Those of one turn of the
/// loop go in one script. It refuses them while that server has no way to keep them.
class WriteBehindAppender : public std::enable_shared_from_this<WriteBehindAppender> {
 public:
  /// `error` is a reply. Only if it is empty is there an `id`, the first write's.
  using Done = std::function<void(std::string_view error, model::EntryId id)>;

  static std::shared_ptr<WriteBehindAppender> open(const Services& services, EventLoop& loop,
                                                   std::shared_ptr<UpstreamConnection> link);
  WriteBehindAppender(const Services& services, EventLoop& loop, std::shared_ptr<UpstreamConnection> link)
      : services_(services), loop_(loop), link_(std::move(link)), keys_(services.name) {}

  const std::shared_ptr<UpstreamConnection>& link() const { return link_; }

  /// All of `writes` are deferred, or none. They must last until `done`. Call it only once the link has answered
  /// something that was sent after open().
  void defer(std::span<const cache::RoutedWrite> writes, Done done);

 private:
  /// Asks the server how it would keep a write, and then sends those that have come meanwhile.
  void review();
  void reviewed(std::span<const redis::Reply> replies);
  void send();
  void append_unsent();
  void append(std::span<const redis::BacklogKeys::Request> requests, std::vector<Done> waiting);
  void appended(std::vector<Done>& waiting, std::span<const redis::Reply> replies);
  void wait_for_replicas();

  const Services& services_;
  EventLoop& loop_;
  std::shared_ptr<UpstreamConnection> link_;
  redis::BacklogKeys keys_;
  std::string run_;
  bool reviewing_ = false;
  Instant next_review_{};
  std::string refusal_;  ///< The reply to every write, while the server could not keep one.
  bool awaits_replicas_ = false;
  std::vector<redis::BacklogKeys::Request> unsent_;
  std::vector<Done> unsent_done_;
  std::vector<std::pair<Done, model::EntryId>> unreplicated_;
  bool waiting_ = false;
  std::function<void(const std::exception&)> report_ = log_now_and_then("write-behind is refusing writes");
};

}  // namespace freshet::gateway
