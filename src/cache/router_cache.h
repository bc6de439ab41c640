#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "db/source.h"
#include "rules/keys/router.h"

namespace freshet::cache {

/// The Router for the database's present schema. While the database is away, the last one stands. Thread-safe.
class RouterCache {
 public:
  using OpenSource = std::function<std::unique_ptr<db::Source>(const std::stop_token&)>;

  /// Reads the schema, and goes on doing so. Throws Error.
  RouterCache(const rules::Rules& rules, db::Dialect dialect, OpenSource open_source);

  std::shared_ptr<const rules::Router> router() const {
    const std::lock_guard lock(mutex_);
    return router_;
  }

  /// Has the schema read again soon, since the leader has seen it change. It does not block.
  void doubt() const;

 private:
  bool rest(Duration longest, const std::stop_token& stop);
  void follow(const std::stop_token& stop);
  void adopt(std::shared_ptr<const db::Schema> schema);

  const rules::Rules& rules_;
  db::Dialect dialect_;
  OpenSource open_source_;
  std::shared_ptr<const db::Schema> schema_;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any doubted_;
  mutable bool in_doubt_ = false;
  std::shared_ptr<const rules::Router> router_;
  std::jthread thread_;
};

}  // namespace freshet::cache
