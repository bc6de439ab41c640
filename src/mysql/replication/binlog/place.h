#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "model/position.h"

namespace freshet::mysql::binlog {

// An Offset is a file's number, then 36 bits for a position in it: one transaction can take a file far past 4 GB.
// Watermarks and tokens hold offsets, so this is a stored format.
inline constexpr unsigned kPositionBits = 36;

/// Where a file's first event is.
inline constexpr std::uint64_t kFirstPosition = 4;

inline std::uint64_t position_in_file(model::Offset offset) {
  return offset & ((std::uint64_t{1} << kPositionBits) - 1);
}

inline model::Offset start_of_file(model::Offset offset) {
  return offset - position_in_file(offset);
}

/// `file` is such as "binlog.000042". Throws FormatError.
inline model::Offset offset_of(std::string_view file, std::uint64_t position) {
  const auto number = parse_integer<std::uint64_t>(file.substr(file.rfind('.') + 1));
  if (!number || *number >> (64 - kPositionBits) != 0 || position >> kPositionBits != 0) {
    throw FormatError(fmt::format("the binlog position {} in {} is out of range", position, quoted(file)));
  }
  return *number << kPositionBits | position;
}

}  // namespace freshet::mysql::binlog
