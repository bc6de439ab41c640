#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

namespace freshet::model {

/// Where a cached value came from. Its guard says so, after the witness:
/// "miss-TOKEN|KIND|MICROSECONDS|BASIS". An invalidation removes both, and a guard that is lost only vouches for less.
struct Origin {
  enum class Kind {
    unknown,
    loaded,  ///< By a load that began on the primary no earlier than `time`.
    absent,  ///< The same, and it found no row.
    edited,  ///< It was loaded, and the application has changed it since.
    own,     ///< The application wrote it after no miss. It may never have been in the database.
  };

  Kind kind = Kind::unknown;
  Micros time{0};     ///< By the shard's clock.
  std::string basis;  ///< See ParsedWatermark::basis().

  /// Whatever a guard holds.
  static Origin in_guard(std::string_view guard);
  static Kind kind_in_guard(std::string_view guard);

  /// The guard that has this, and a witness with `token`. Its kind must be known.
  std::string guard(std::string_view token) const;

  bool operator==(const Origin&) const = default;
};

}  // namespace freshet::model
