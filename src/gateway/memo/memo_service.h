#pragma once

#include <atomic>

#include "memo/memoizer.h"
#include "redis/store/fill_store.h"
#include "redis/store/notes.h"
#include "redis/store/requests.h"
#include "redis/store/stamp_store.h"

namespace freshet::gateway {

/// A Memoizer on its own connections to Redis, which it opens when it is first used. Thread-safe.
class MemoService {
 public:
  MemoService(const redis::Endpoint& endpoint, const memo::Options& options)
      : values_(redis::open_fill_store(endpoint, options.name, options.timeout / 4)),
        stamps_(endpoint, options.timeout / 4),
        requests_(endpoint, options.name),
        notes_(endpoint, options.name),
        memoizer_({*values_, stamps_, requests_, &notes_}, clock_, options) {}

  memo::Memoizer& memoizer() { return memoizer_; }
  const memo::Memoizer& memoizer() const { return memoizer_; }

  /// That of [memo]; zero if the config has none.
  std::atomic<Millis> ttl{};

 private:
  SteadyClock clock_;
  std::unique_ptr<model::FillStore> values_;
  redis::StampStore stamps_;
  redis::Requests requests_;
  redis::Notes notes_;
  memo::Memoizer memoizer_;
};

}  // namespace freshet::gateway
