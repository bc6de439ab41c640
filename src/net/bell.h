#pragma once

#include <sys/eventfd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "net/descriptor.h"

namespace freshet::net {

/// Wakes a thread that waits in poll(). Thread-safe.
class Bell {
 public:
  /// Throws ConnectionError.
  Bell() : descriptor_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!descriptor_) throw ConnectionError(std::system_category().message(errno));
  }

  /// It can be read from ring() until silence().
  const Descriptor& descriptor() const { return descriptor_; }

  void ring() const { ::eventfd_write(descriptor_.get(), 1); }

  void silence() const {
    eventfd_t rings = 0;
    ::eventfd_read(descriptor_.get(), &rings);
  }

 private:
  Descriptor descriptor_;
};

}  // namespace freshet::net
