#pragma once

#include <string>

#include "postgres/schema/inspector.h"

namespace freshet::postgres {

/// Does for a running follower what `setup` would: it publishes tables that were made again and new partitions.
class PublicationRepairer {
 public:
  PublicationRepairer(Connection& connection, Inspector& inspector) : connection_(connection), inspector_(inspector) {}

  /// Whether an attempt has left work undone, and it is time for the next.
  bool due() const { return now() >= retry_at_; }

  /// Returns whether it changed anything. A step that fails is logged, and tried again later and later, since even
  /// waiting for its lock holds the application up briefly.
  bool mend();

 private:
  Connection& connection_;
  Inspector& inspector_;
  Instant retry_at_ = Instant::max();
  Duration pause_{};
  std::string last_failure_;
};

}  // namespace freshet::postgres
