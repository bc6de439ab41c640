#pragma once

#include "explorer/world.h"

namespace freshet::explorer {

// Each puts what it finds in the world's `violation`.

/// What a read's level promises, as of the moment when the read begins.
class Promise {
 public:
  Promise(World& world, model::Level::Kind level);

  void check(std::string_view key, const model::Value& value) const;
  /// All that it remembers.
  std::string text() const { return spell(required_) + spell(invalidated_) + spell(forbidden_); }

 private:
  World& world_;
  Commits required_ = 0;
  Commits invalidated_;
  Commits forbidden_ = 0;
};

/// At any moment: no value that the watermark speaks for is older than the watermark.
void check_watermark(World& world);

/// Once nobody has anything left to do: every cached value is right, and the watermark has caught up.
void check_at_rest(World& world);

}  // namespace freshet::explorer
