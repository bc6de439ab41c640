#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "redis/client/connection.h"

namespace freshet::cli {

struct KeySample {
  std::vector<std::string> keys;  ///< Sorted. None is Freshet's own, or longer than a rule's key can be.
  bool is_whole = true;           ///< The scan came to its end.
  bool is_followed = false;       ///< Freshet has keys of its own there.
};

/// Looks at about `pages` thousand keys on each of up to 16 primaries. It needs only SCAN. Throws Error.
KeySample sample_keys(const redis::Endpoint& endpoint, std::size_t pages);

struct OtherDatabase {
  int number = 0;
  KeySample sample;
};

/// Up to 15 other databases of the same server that have keys, as far as this user may look at them.
std::vector<OtherDatabase> sample_other_databases(const redis::Endpoint& endpoint, std::size_t pages);

}  // namespace freshet::cli
