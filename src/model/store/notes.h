#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

namespace freshet::model {

/// Texts that one process leaves for others, for people's sake. One can be lost at any time, and no guarantee rests on
/// any. Calls throw Error. Thread-safe.
class Notes {
 public:
  virtual ~Notes() = default;

  /// Works on a server that is out of memory.
  virtual void put(std::string_view name, std::string_view text, Millis ttl) = 0;

  /// Empty if there is none, or it is a later release's.
  virtual std::string get(std::string_view name) = 0;
};

}  // namespace freshet::model
