#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "protocol/position.h"

namespace freshet::protocol {

/// The stored forms of a Watermark and its Manifest; empty where the key does not exist.
struct Checkpoint {
  std::string watermark;
  std::string manifest;
};

struct ScanPage {
  std::vector<std::string> keys;
  std::uint64_t cursor = 0;  ///< Zero after the last page.
};

/// One Redis shard, as the follower needs it. All calls reach one server, in order, and it never reconnects: that is
/// what lets a watermark vouch for the deletes before it. After an exception it must not be used. Not thread-safe.
class Store {
 public:
  virtual ~Store() = default;

  /// Empty if there is none.
  virtual std::string read_watermark() = 0;

  /// Reads both keys in one atomic step.
  virtual Checkpoint read_checkpoint() = 0;

  /// Writes `next` in one atomic step, if the server is still server() and the stored watermark is `expected`, but
  /// for `begun`. A higher `begun` of the same era is kept. An empty manifest leaves the stored one, which must exist.
  /// Returns whether it wrote. Works on a server that is out of memory.
  virtual bool replace_checkpoint(std::string_view expected, const Checkpoint& next) = 0;

  /// Raises the watermark's `begun` to `begun`, if there is one. Then removes each key's guard, and the key no
  /// earlier than that. Freshet's own keys are left alone.
  virtual void invalidate(std::span<const std::string> keys, const std::optional<Position>& begun) = 0;

  /// Looks at about `count` keys. A key that exists from the first page to the last is on one of them.
  virtual ScanPage scan(std::uint64_t cursor, std::string_view glob, std::size_t count) = 0;

  /// The shard's own clock.
  virtual Micros time() = 0;

  /// Names the server's history, which changes when it restarts or is promoted. Empty if the server will not say.
  virtual std::string server() const = 0;
};

}  // namespace freshet::protocol
