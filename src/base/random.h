#pragma once

#include <cstdint>

namespace freshet {

/// From a generator that no other process shares, not even after a fork. Thread-safe.
std::uint64_t random_number();

}  // namespace freshet
