#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/pool.h"
#include "cache/read_through_cache.h"
#include "db/write_session.h"

namespace freshet::cache {

using OpenWriteSession = std::function<std::unique_ptr<db::WriteSession>(Instant deadline, bool yields)>;

struct RoutedWrite {
  std::shared_ptr<const rules::Route> route;
  model::KeyWrite write;
};

/// Commits writes to SQL, and then invalidates their keys. It blocks. Thread-safe.
class WriteThrough {
 public:
  WriteThrough(ReadThroughCache& cache, const OpenWriteSession& open, std::size_t connections)
      : cache_(cache), sessions_(connections, [open](Instant deadline) { return open(deadline, false); }) {}

  /// Makes all of `writes` or none, and returns how many found a row. Only a delete may find none. Throws Error, whose
  /// message says so if they may have been made all the same.
  std::size_t write(std::span<const RoutedWrite> writes, Instant deadline);

 private:
  ReadThroughCache& cache_;
  Pool<db::WriteSession> sessions_;
};

}  // namespace freshet::cache
