#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gateway/reads/watermark_fetcher.h"
#include "gateway/upstream/upstreams.h"
#include "model/recent_changes.h"
#include "model/write_claim.h"

namespace freshet::gateway {

/// Reads each shard's list of recent changes, and watches for what the shard may have lost. Only for the loop's thread.
class ChangeLists {
 public:
  class Shard {
   public:
    /// All but the connection's last read, as of the latest look.
    model::WriteCircumstances circumstances(std::string_view key, Millis window) const;
    const model::Evidence& evidence() const { return evidence_; }

   private:
    friend class ChangeLists;

    void take_entries(const redis::Reply& entries);
    void take_info(std::string_view info);

    model::Evidence evidence_;
    model::RecentChanges changes_;
    bool is_listed_ = false;   ///< The list was there at the latest look.
    bool has_listed_ = false;  ///< At any.
    std::string beginning_;    ///< The id of its first entry.
    std::string cursor_;       ///< And of the last that has been read, from `list_key_` over `link_`.
    std::string list_key_;
    std::weak_ptr<UpstreamConnection> link_;
    std::string evictions_;
    std::string history_;
    Micros evicted_{0};  ///< When each was last noticed.
    Micros reset_{0};
    Micros forgotten_{0};  ///< Changes before this are not known, which matters once a reload has widened a window.
    bool is_asked_ = false;
    std::vector<std::function<void(const Shard&)>> waiting_;
  };

  ChangeLists(EventLoop& loop, Upstreams& upstreams, std::string_view name)
      : loop_(loop), upstreams_(upstreams), name_(name), watermarks_(upstreams.primaries(), name) {}

  /// Calls `then` after a look at `node` that follows all that has been sent to it by Upstreams::writing().
  void read(const redis::Node& node, std::function<void(const Shard&)> then);

  /// Call it every second, so that no write has much to read, and a loss is noticed when it happens.
  /// It remembers changes for `keep`. With zero, it reads nothing.
  void keep_up(Millis keep);

 private:
  void look(const redis::Node& node, const std::shared_ptr<Shard>& shard, bool again);

  EventLoop& loop_;
  Upstreams& upstreams_;
  std::string name_;
  WatermarkFetcher watermarks_;
  std::map<std::string, std::shared_ptr<Shard>> shards_;  ///< By the node's id.
};

}  // namespace freshet::gateway
