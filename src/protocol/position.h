#pragma once

#include <cstdint>
#include <string>

namespace freshet::protocol {

/// A place in the database's log. It stands for every commit whose record begins before it.
using Offset = std::uint64_t;

/// An offset with the history that it belongs to. Offsets of different eras cannot be compared.
struct Position {
  std::string era;  ///< Sixteen hex digits. It changes whenever the database may have lost commits.
  Offset offset = 0;

  bool operator==(const Position&) const = default;
};

/// Whether `a` stands for every commit that `b` stands for.
inline bool covers(const Position& a, const Position& b) {
  return a.era == b.era && a.offset >= b.offset;
}

}  // namespace freshet::protocol
