#pragma once

#include <memory>

namespace freshet {

/// The same object with a count of owners of its own. A thread that copies the result writes to no count that other
/// threads write to.
template <class Object>
std::shared_ptr<Object> unshared(const std::shared_ptr<Object>& pointer) {
  return {std::make_shared<std::shared_ptr<Object>>(pointer), pointer.get()};
}

}  // namespace freshet
