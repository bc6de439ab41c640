#pragma once

#include <map>
#include <string>
#include <string_view>

#include "protocol/key_pattern.h"
#include "protocol/schema.h"

namespace freshet::protocol {

/// The rules and tables that a watermark speaks of. It is large and seldom changes, so it has its own key. A follower
/// that starts compares it with what it finds, and purges only the rules that differ.
struct Manifest {
  std::map<std::string, KeyPattern> rules;  ///< By the digest of the rule's definition.
  std::map<std::string, Members> tables;    ///< By the name that the rules use.

  std::string encode() const;

  /// Throws FormatError, or ConfigError for the format of a later release.
  static Manifest decode(std::string_view text);

  bool operator==(const Manifest&) const = default;
};

}  // namespace freshet::protocol
