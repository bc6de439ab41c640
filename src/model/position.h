#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"

namespace freshet::model {

/// A place in the database's log. It stands for every commit whose record begins before it.
using Offset = std::uint64_t;

/// An offset with the history that it belongs to. Offsets of different eras cannot be compared.
struct Position {
  std::string era;  ///< Sixteen hex digits. It changes whenever the database may have lost commits.
  Offset offset = 0;

  bool operator==(const Position&) const = default;
};

/// The first half of an era names the database, and the second its history.
inline std::string make_era(std::string_view database, std::string_view history) {
  return digest(database).substr(0, 8) + digest(history).substr(0, 8);
}

inline bool same_database(std::string_view era, std::string_view other) {
  return era.substr(0, 8) == other.substr(0, 8);
}

/// Whether `a` stands for every commit that `b` stands for.
inline bool covers(const Position& a, const Position& b) {
  return a.era == b.era && a.offset >= b.offset;
}

}  // namespace freshet::model
