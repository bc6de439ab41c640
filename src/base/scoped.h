#pragma once

#include <utility>

namespace freshet {

/// Gives a variable another value for as long as this exists.
template <class Value>
class Scoped {
 public:
  Scoped(Value& variable, Value value) : variable_(variable), outer_(std::exchange(variable, std::move(value))) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = std::move(outer_); }

 private:
  Value& variable_;
  Value outer_;
};

}  // namespace freshet
