#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "gateway/upstream/connection_group.h"

namespace freshet::gateway {

/// Finds the primaries that are down or frozen, within about half a second. It asks only while a request has waited
/// for a while, or a primary is down. Only for the loop's thread.
class Outages {
 public:
  /// It asks over `links`.
  Outages(EventLoop& loop, const Primaries& primaries, ConnectionGroup& links)
      : loop_(loop), primaries_(primaries), links_(links) {}

  bool is_down(const redis::Host& host) const;
  /// Also if the key's slot has no owner.
  bool is_down_for(std::string_view key) const;
  bool is_all_down() const;
  /// The first primary that is not down, if there is one. With `in_turn`, they take turns.
  redis::Host live_host(bool in_turn = false);

  /// A new connection to `host` has failed.
  void note_down(const redis::Host& host);

  struct Watcher {
    redis::Host host;
    std::function<void()> rescue;
  };
  using Watch = std::shared_ptr<Watcher>;
  /// If `host` is found to be down while the result exists, `rescue` is called, once.
  [[nodiscard]] Watch watch(const redis::Host& host, std::function<void()> rescue);

 private:
  struct Suspect {
    bool is_down = false;
    bool is_asked = false;
    std::uint64_t bytes_received = 0;
    int silent_ticks = 0;
  };

  void tick_soon();
  void tick();
  void ask(const redis::Host& host, Suspect& suspect);

  EventLoop& loop_;
  const Primaries& primaries_;
  ConnectionGroup& links_;
  std::map<redis::Host, Suspect> suspects_;
  std::vector<std::weak_ptr<Watcher>> young_;  ///< Since the last tick.
  std::vector<std::weak_ptr<Watcher>> old_;
  bool is_ticking_ = false;
  std::size_t turn_ = 0;
};

}  // namespace freshet::gateway
