#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/clock.h"
#include "reader/near/big_reader_lock.h"
#include "reader/near/doorkeeper.h"
#include "reader/near/near_source.h"

namespace freshet::reader {

struct NearOptions {
  std::size_t memory = 0;
  /// Copies are served for this long after their shard was last asked. So no change takes longer to show.
  Duration lease = std::chrono::seconds(1);
  /// Near hits do not reach Redis, which would take a hot key for a cold one and evict it if it were never read again.
  Duration life = std::chrono::seconds(30);
};

/// Copies of hot values in this process. Readers find them, and offer the keys that they had to read elsewhere. Only a
/// NearFeed adds a copy, having fetched it on the connection that will announce its change. Thread-safe.
class NearCache {
 public:
  static constexpr std::size_t kLeastMemory = std::size_t{64} << 10U;

  /// Gives the inbox of the feed for a key's shard, or null if there is none for now. It must not block.
  using InboxFor = std::function<std::shared_ptr<NearInbox>(std::string_view key)>;

  /// `clock` must outlive this. The levels rest on it, so it must go on while the machine is suspended.
  NearCache(const NearOptions& options, const Clock& clock, InboxFor inbox_for);

  // For readers:

  struct Wanted {
    std::string_view key;
    bool is_hash = false;
  };

  /// Sets `value` if the verdict is `fresh`. With no copy, it is `stale`. A level of `latest` must have its barrier.
  /// It writes to no memory that other threads write to, but for a bit of a copy now and then.
  model::Verdict find(const Wanted& wanted, const model::Level& level, model::Value& value);

  /// find() in two steps, for a caller that may not use the value.
  model::Verdict peek(const Wanted& wanted, const model::Level& level, model::Value& value);
  void count_hits(std::size_t hits) { hits_.own().fetch_add(hits, std::memory_order_relaxed); }

  /// As find(), but if the verdict is `soon`, it waits for up to `patience` until that has changed.
  model::Verdict await(const Wanted& wanted, const model::Level& level, model::Value& value, Duration patience);

  /// Whether there is a copy, at any level.
  bool has(std::string_view key);

  /// The caller has just found the key in Redis, or stored it there, with a value of so many `bytes`.
  void offer(const Wanted& wanted, std::size_t bytes);

  /// This process has changed the key in Redis, or may have. No later find() gives what it held before.
  void forget(std::string_view key);
  void forget_all();

  struct Figures {
    std::uint64_t hits = 0;
    std::size_t copies = 0;
    std::size_t bytes = 0;
  };

  Figures figures();

  // For feeds:

  const NearOptions& options() const { return options_; }
  const Clock& clock() const { return clock_; }
  bool has_hot_keys(const NearInbox& inbox);

  /// Takes some of the keys that are to be fetched. end_fetch() or end() must follow.
  std::vector<model::HotKey> begin_fetch(NearInbox& inbox);

  void hear(const model::Notices& notices);

  /// Keeps those of `fetched` that have been neither heard of nor forgotten since begin_fetch(), and goes by `evidence`
  /// from now on.
  void end_fetch(NearSource& source, Copies::List fetched, model::Evidence evidence, Instant asked);

  /// The source may have missed a change.
  void end(NearSource& source);

  /// Frees the copies, if none can be served any more.
  void release_if_unused();

 private:
  /// Null unless there is one that nothing is known to have changed. The caller holds `lock_`.
  const Copy* live_copy(std::string_view key, Instant time) const;
  bool fits(std::size_t key_bytes, std::size_t value_bytes) const;
  bool admits(std::string_view key, std::size_t bytes);
  void hurry(std::string_view key);

  const NearOptions options_;
  const Clock& clock_;
  const InboxFor inbox_for_;
  Doorkeeper doorkeeper_;
  StripedCount hits_;

  BigReaderLock lock_;
  Copies copies_;
  std::atomic<std::uint64_t> generation_ = 0;

  /// For the rest, and the inboxes' keys. It is taken before `lock_`.
  alignas(128) std::mutex mutex_;
  std::map<std::string, const NearInbox*, std::less<>> fetching_;
  Instant last_expiry_{};
  std::condition_variable advanced_;
  std::uint64_t advances_ = 0;
};

}  // namespace freshet::reader
