#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace freshet::postgres {

/// Which transactions had ended at some moment.
class Snapshot {
 public:
  /// Reads pg_current_snapshot()'s "xmin:xmax:xip,xip". Throws FormatError.
  explicit Snapshot(std::string_view text);

  /// `xid` is as the log has it: without the epoch that a snapshot's numbers carry.
  bool has_ended(std::uint32_t xid) const;

  /// Whether any transaction before the last one to end was still running.
  bool has_gaps() const { return !running_.empty(); }

  /// It goes up by at least one with each transaction that ends, and by nothing else.
  std::uint64_t count_ended() const { return count_ended_; }

 private:
  std::uint64_t count_ended_ = 0;
  std::uint32_t xmax_ = 0;
  std::vector<std::uint32_t> running_;  ///< Sorted.
};

}  // namespace freshet::postgres
