#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "rules/keys/key_form.h"
#include "rules/keys/key_splitter.h"

namespace freshet::rules {

/// A rule's keys, grouped by the values of their placeholders. The keys of a group differ only in their wildcards
/// and open placeholders.
class KeyGroups {
 public:
  /// A value for each placeholder that is not open.
  using Values = std::vector<std::optional<std::string_view>>;

  /// The form's shapes must be known.
  explicit KeyGroups(const KeyForm& form);

  const KeyForm& form() const { return form_; }

  /// Whether every placeholder comes before the first wildcard, so that the keys of a group share a prefix of their
  /// own.
  bool have_prefixes() const { return have_prefixes_; }

  /// Whether `pattern`, which the form has made, has a value for each placeholder that is not open.
  bool is_group(const model::KeyPattern& pattern) const;

  /// The values of each group that `key` is in, which refer to it. Nothing if there are too many to tell.
  std::optional<std::vector<Values>> of(std::string_view key) const;

 private:
  KeyForm form_;
  KeySplitter splitter_;
  std::size_t holes_ = 0;  ///< In a group's pattern.
  bool have_prefixes_ = true;
};

}  // namespace freshet::rules
