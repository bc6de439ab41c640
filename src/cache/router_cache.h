#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "db/source.h"
#include "rules/keys/router.h"

namespace freshet::cache {

struct RouteSources {
  std::shared_ptr<const rules::Rules> rules;
  db::Dialect dialect{};
  /// For those rules. Like the next, it throws Error.
  std::function<std::unique_ptr<db::Source>(const std::stop_token&)> open_source;
  /// See FillStore::read_manifest().
  std::function<std::string()> read_manifest;
};

/// The Router for the database's present schema. While the database is away the last one stands, and before it has
/// ever answered, what the leader has stored in Redis. Thread-safe.
class RouterCache {
 public:
  /// Whether a call waits for the database, or leaves that to the background since it may be down.
  enum class Asks : bool { later, now };

  RouterCache(RouteSources sources, Asks asks) { replace(std::move(sources), asks); }

  /// Goes on with other rules. A Route that is in use stays valid. One thread at a time may call it.
  void replace(RouteSources sources, Asks asks);

  std::shared_ptr<const rules::Router> router() const {
    const std::lock_guard lock(mutex_);
    return router_;
  }

  std::shared_ptr<const rules::Rules> rules() const {
    const std::lock_guard lock(mutex_);
    return rules_;
  }

  /// Grows whenever those two change. It takes no lock.
  std::uint64_t version() const { return version_; }

  /// Has the schema read again soon, since the leader has seen it change. It does not block.
  void doubt() const;

 private:
  bool rest(Duration longest, const std::stop_token& stop);
  void follow(const std::stop_token& stop);
  /// Both return whether it has changed. The first leaves no `source` if that fails.
  bool read_schema(std::unique_ptr<db::Source>& source, const std::stop_token& stop);
  bool read_manifest();
  std::shared_ptr<const rules::Router> build() const;
  void publish(std::shared_ptr<const rules::Router> router);

  RouteSources sources_;
  std::shared_ptr<const db::Schema> schema_;
  std::optional<model::Manifest> manifest_;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any doubted_;
  mutable bool in_doubt_ = false;
  std::shared_ptr<const rules::Router> router_;
  std::shared_ptr<const rules::Rules> rules_;  ///< Of that.
  std::atomic<std::uint64_t> version_ = 0;
  std::jthread thread_;
};

}  // namespace freshet::cache
