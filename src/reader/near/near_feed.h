#pragma once

#include <memory>

#include "base/error.h"
#include "reader/near/near_cache.h"

namespace freshet::reader {

/// The link works, but the shard's notices do not come over it.
class NoNotices : public Error {
 public:
  NoNotices() : Error("the watermark has moved, and no notice came. Is there a proxy in front of Redis?") {}
};

/// Keeps a NearCache's copies of one shard's keys, over one link. They end with it. It does no I/O of its own, and its
/// calls throw what the link's do. Not thread-safe.
class NearFeed {
 public:
  /// `cache` and `link` must outlive this.
  NearFeed(NearCache& cache, std::shared_ptr<NearInbox> inbox, model::NoticeLink& link);
  ~NearFeed();
  NearFeed(const NearFeed&) = delete;
  NearFeed& operator=(const NearFeed&) = delete;

  /// Removes the copies that the link has notices of.
  void hear();

  /// Fetches hot keys, and the watermark. Throws NoNotices.
  void fetch();

  /// When fetch() should be called, by the cache's clock. Notices and the inbox can bring that forward.
  Instant due();

  /// Whether its copies have all expired, and no more are wanted.
  bool is_unused();

 private:
  Copies::List copies_of(std::vector<model::HotKey> keys, std::vector<model::Fetched> fetched, Instant asked);

  NearCache& cache_;
  std::shared_ptr<NearInbox> inbox_;
  model::NoticeLink& link_;
  model::WatermarkParser watermarks_{[this] { return link_.read_manifest(); }};
  std::shared_ptr<NearSource> source_;  ///< Null until the first fetch().
  bool has_new_watermark_ = false;
  Instant last_expiry_;
};

}  // namespace freshet::reader
