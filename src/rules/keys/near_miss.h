#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "rules/keys/router.h"

namespace freshet::rules {

/// How a key falls short of being some rule's.
struct NearMiss {
  /// The nearest first.
  enum class Kind {
    wrapped,    ///< In spaces or quotes.
    respelled,  ///< As "item:007" for "item:7".
    extra_prefix,
    missing_prefix,
    letter_case,
    separator,
    other_prefix,
    extra_suffix,
    wrong_type,
    cut_short,
    typo,
  };

  std::size_t rule = 0;
  std::string difference;  ///< Whole sentences on one line, with the fix. They do not name the rule.
  Kind kind = Kind::typo;
  std::string meant;         ///< The rule's key that it resembles. Empty if there is none.
  std::string fitting_key;   ///< A `key` for the rule that would match it. Empty if that is not the fix.
  std::string found_prefix;  ///< What it has in front, for extra_prefix and other_prefix.
};

/// For a key that no rule matches as it is spelled. Nothing if no rule is near. Its effort has a bound, past which it
/// gives the best so far. Separators, letter case and typos are only looked for in keys of up to 512 bytes.
std::optional<NearMiss> nearest_rule(const Router& router, std::string_view key);

}  // namespace freshet::rules
