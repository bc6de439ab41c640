#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "model/level.h"
#include "model/store/notice_link.h"
#include "reader/near/copies.h"

namespace freshet::reader {

/// What readers ask of one shard's NearFeed.
struct NearInbox {
  /// Has the feed look at the rest. It does not block. Thread-safe.
  std::function<void()> ring = [] {};
  /// Until then, readers wait for the watermark, so the feed fetches each one at once.
  std::atomic<Instant> hurried_until{};
  std::map<std::string, model::HotKey, std::less<>> hot;  ///< Only for the NearCache.
};

/// One shard, for as long as a feed has heard of every change there. Its copies end with it.
struct NearSource {
  std::shared_ptr<NearInbox> inbox;

  // These change only under the NearCache's lock.
  bool has_ended = false;
  model::Evidence evidence;
  Instant asked;            ///< For that. Every earlier change has been heard of.
  std::uint64_t scope = 1;  ///< Goes up whenever the watermark may cover some key in another way.

  /// Takes the next evidence, and leaves the last in its place.
  void advance(model::Evidence& next, Instant asked_at);

  /// It keeps what it finds in `copy`, for as long as the scope lasts.
  model::Coverage coverage_of(const Copy& copy) const;
};

}  // namespace freshet::reader
