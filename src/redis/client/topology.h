#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/time.h"
#include "redis/client/endpoint.h"
#include "redis/client/layout.h"

namespace freshet::redis {

/// Whom to ask where the primaries are: sentinels if there is a `service`, or else nodes of a cluster.
struct Seeds {
  std::vector<Host> hosts;
  std::string service;
  std::string user;  ///< For the sentinels, which have logins of their own.
  std::string password;
};

/// Keeps track of the primaries. It asks on a thread of its own, from when it is first used, so that no request waits
/// for a sentinel or a node that is down. What it says is a hint: no guarantee rests on it. Thread-safe.
class Topology {
 public:
  /// `login` has no topology.
  Topology(Endpoint login, Seeds seeds) : login_(std::move(login)), seeds_(std::move(seeds)) {}

  bool is_cluster() const { return seeds_.service.empty(); }
  std::string address() const;
  const std::vector<Host>& seeds() const { return seeds_.hosts; }

  /// The latest that is known. The pointer changes only when the layout does. Throws ConnectionError if there is none
  /// by `deadline`.
  std::shared_ptr<const Layout> layout(Instant deadline);

  /// As layout(), but from a question that was put after the call, if any is answered.
  std::shared_ptr<const Layout> fresh_layout(Instant deadline);

  /// As layout(), but it does not wait, and gives null if there is none.
  std::shared_ptr<const Layout> known_layout();
  /// Grows whenever the layout changes, from 0 while there is none. It takes no lock.
  std::uint64_t version() const { return version_; }
  /// Why there is none.
  std::string failure();
  /// Whether there is a layout.
  bool has_answered();

  /// Something suggests that the layout has changed, so it asks again soon.
  void doubt();

  /// Takes the hint in what a reader has found in the `home` of the node with the id `node`: a watermark or none, or a
  /// redirect.
  void note_watermark(const std::string& node, std::uint16_t home, std::string_view watermark, bool redirected);

 private:
  void ask_soon();
  std::string describe_failure() const;
  void keep_asking(const std::stop_token& stop);
  void publish(Layout layout);
  Layout ask_cluster(const std::stop_token& stop);
  Layout ask_sentinels(const std::stop_token& stop);
  Layout ask_node(const Host& host) const;

  /// With the epoch of its last failover.
  std::pair<Layout, std::uint64_t> ask_sentinel(const Host& host) const;
  std::shared_ptr<const Layout> await(std::unique_lock<std::mutex>& lock, Instant deadline,
                                      const std::function<bool()>& condition);

  const Endpoint login_;
  const Seeds seeds_;
  std::atomic<std::uint64_t> version_ = 0;
  std::size_t next_host_ = 0;  ///< Only for the thread.

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<const Layout> layout_;
  std::string failure_;                                               ///< Of the last round.
  std::map<std::pair<std::string, std::uint16_t>, Instant> avoided_;  ///< Until when, by node and slot.
  std::uint64_t rounds_begun_ = 0;
  std::uint64_t rounds_ended_ = 0;
  bool doubted_ = false;
  Instant next_search_{};
  std::jthread thread_;
};

/// Topology::known_layout(), or else the layout of the one server.
std::shared_ptr<const Layout> known_layout(const Endpoint& endpoint);

}  // namespace freshet::redis
