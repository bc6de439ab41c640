#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/keys/route.h"

namespace freshet::rules {

/// A key laid against a template whose literal text it spells otherwise.
struct KeyAlignment {
  /// What one edit costs.
  static constexpr unsigned kCase = 1;
  static constexpr unsigned kSeparator = 1U << 10U;
  static constexpr unsigned kTypo = 1U << 20U;

  unsigned cost = 0;
  std::vector<std::string> pieces;  ///< What the key has for each part of the template.
};

inline constexpr std::size_t kLongestAlignedKey = 512;

/// The cheapest one, in time and memory that are the product of the two lengths. `key` is at most kLongestAlignedKey
/// bytes long. An integer's piece has only digits, and no other type is looked at.
KeyAlignment align(const Route& route, std::string_view key);

}  // namespace freshet::rules
