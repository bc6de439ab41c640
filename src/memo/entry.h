#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace freshet::memo {

/// The value of each, by its key.
using Stamps = std::map<std::string, std::string, std::less<>>;

/// What Redis holds for one call of a cached function.
struct Entry {
  Stamps stamps;
  Micros began{0};  ///< No query behind it is older. By its shard's clock, as is the next.
  Micros expires{0};

  /// Without one, it only says what the last computation read. See Memoizer::snapshot().
  std::optional<std::string> value;
  std::string name;  ///< For people. It may be empty.

  /// Lines that begin with "v1", and then a NUL and the value if there is one.
  std::string encode() const;

  /// Nothing for what it cannot read, as a later release's.
  static std::optional<Entry> decode(std::string text);

  bool operator==(const Entry&) const = default;
};

/// `follower` is the follower's name, and `session` a Session::identity().
std::string entry_key(std::string_view follower, std::string_view session, std::string_view name);

}  // namespace freshet::memo
