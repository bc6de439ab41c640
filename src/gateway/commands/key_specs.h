#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "redis/resp/request_parser.h"
#include "redis/resp/resp.h"

namespace freshet::gateway {

/// A run of keys among a command's arguments. As it is by default, it takes every argument for a key that is written.
struct KeySpec {
  bool written = true;

  /// The run begins at this place or, with a keyword, after that word, which is looked for from here on.
  int begin = 1;
  std::string keyword;  ///< In upper case.

  /// If so, the argument `count_at` places into the run is the number of keys, which start `first` places into it.
  bool counted = false;
  int count_at = 0;
  int first = 0;

  /// Otherwise, the place of its last key: from the run's beginning or, if negative, from the request's end.
  int last = -1;
  int share = 1;  ///< Only the first 1/share of such a run is keys, as in XREAD.

  int step = 1;
};

/// The specs of the command `name`, which is in upper case, from its entry in the reply to COMMAND. They leave out no
/// key: where the server does not say where some are, every argument is taken for one.
std::vector<KeySpec> key_specs_of(std::string_view name, const redis::Reply& entry);

/// The places of the keys in `request`, in order, each once. The request may be malformed.
std::vector<std::size_t> find_keys(const std::vector<KeySpec>& specs, const redis::Request& request, bool only_written);

/// Whether an entry in the reply to COMMAND has this flag.
bool has_flag(const redis::Reply& entry, std::string_view flag);

}  // namespace freshet::gateway
