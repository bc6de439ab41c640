#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/time.h"

namespace freshet::model {

/// Redis, as the stamps of model/shape.h need it. Thread-safe.
class StampStore {
 public:
  virtual ~StampStore() = default;

  /// The value of each stamp, which then lasts for `life` at least, unless it is dropped. One that is not there gets a
  /// value that it has never had, in one atomic step. Throws Error.
  virtual std::vector<std::string> take(std::span<const std::string> stamps, Millis life) = 0;
};

}  // namespace freshet::model
