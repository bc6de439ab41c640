#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/keys/route.h"

namespace freshet::audit {

/// Writes a rule's keys in other spellings, without asking the database. Thread-safe.
class KeySpeller {
 public:
  /// `route` must outlive this.
  explicit KeySpeller(const rules::Route& route);

  /// For a key that is not the rule's: the one that it is but for how it writes a number, UUID, date, time, boolean or
  /// label, as "day:2024-3-1" is "day:2024-03-01". Nothing if there is none, if there are several, or if the rule
  /// has a spelling of its own.
  std::optional<std::string> meant_by(std::string_view key) const;

  /// `key`, which must be the rule's and split in one way, with `values` for its placeholders.
  std::string with_values(std::string_view key, const rules::KeyValues& values) const;

 private:
  std::optional<std::string> tidied(const rules::Split& split) const;

  const rules::Route& route_;
  rules::KeySplitter exact_;
  rules::KeySplitter loose_;                             ///< Each placeholder takes any text.
  std::vector<std::shared_ptr<const re2::RE2>> shapes_;  ///< For each placeholder.
  bool has_typed_ = false;                               ///< Some placeholder does not take any text.
};

}  // namespace freshet::audit
