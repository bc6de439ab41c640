#pragma once

#include <memory>

#include "explorer/stage.h"
#include "fakes/memory_notice_link.h"
#include "reader/near/near_cache.h"

namespace freshet::explorer {

struct World;

/// A process's near cache. Its clock is the shard's, but for an offset.
class NearProcess final : Clock {
 public:
  explicit NearProcess(World& world);

  reader::NearCache& cache() { return cache_; }

  /// Has the feed copy every key that is cached.
  void warm();

  /// The feed's script. Each request and each reply is a step.
  [[noreturn]] void play_feed(Stage& stage);

  /// A writer has had the cache forget a key.
  void note_forgetting() { has_forgotten_ = is_fetching_; }

  // For the world:
  void announce();
  /// Redis tracks nothing any more. If it is `unnoticed`, the feed finds that out only by its next fetch.
  void cut(bool unnoticed);
  /// Some keys have gone, and Redis says nothing of them.
  void lose_keys_silently();
  void describe(Fingerprint& fingerprint) const;

 private:
  class Link;

  Instant now() const override;
  void sleep(Duration /*duration*/) const override {}

  World& world_;
  std::shared_ptr<reader::NearInbox> inbox_ = std::make_shared<reader::NearInbox>();
  mutable reader::NearCache cache_;
  fakes::MemoryNoticeLink server_;
  enum class State { up, cut, moved } state_ = State::up;
  bool is_watermark_old_ = false;  ///< The feed has heard so.
  bool is_fetching_ = false;
  bool has_forgotten_ = false;  ///< During this fetch.
};

}  // namespace freshet::explorer
