#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace freshet::model {

struct ScanPage {
  std::vector<std::string> keys;
  std::uint64_t cursor = 0;  ///< Zero after the last page.
  double progress = 0;       ///< From a Store: how much of the scan is done, from 0 to 1.
};

/// Redis will not announce keys, or some may have gone unheard. The Store is still usable, and the tracker is not.
class TrackingLost : public Error {
 public:
  using Error::Error;
};

enum class Presence : std::uint8_t {
  present,  ///< The key or its guard.
  absent,   ///< Both.
  unknown   ///< Its slot is moving.
};

/// Hears of every write under some prefixes, whoever makes it. An announcement does not say whether the key was written
/// or removed, nor in which database. Calls throw TrackingLost, and whatever their Store's calls throw.
class KeyTracker {
 public:
  virtual ~KeyTracker() = default;

  /// The names that have been announced since the last call. It does not wait.
  virtual std::vector<std::string> take() = 0;

  /// First gives every shard all that the Store has been told, `begun` too. Then waits until take() has every write
  /// that was acknowledged by then.
  virtual void catch_up() = 0;

  /// As Store::scan(), for the keys with the prefixes and their guards. Other keys may be among them.
  virtual ScanPage scan(std::uint64_t cursor, std::size_t count) = 0;

  /// Looks at each key and its guard in one atomic step.
  virtual std::vector<Presence> presence(std::span<const std::string> keys) = 0;
};

}  // namespace freshet::model
