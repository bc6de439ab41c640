#pragma once

#include "net/address.h"

namespace freshet::net {

/// Whether `address` is one of this machine's own, whatever its port.
bool is_local(const Address& address);

/// Whether a connection to `target` would come to a socket of this machine that listens on `listener`.
bool reaches(const Address& target, const Address& listener);

}  // namespace freshet::net
