#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/key_pattern.h"
#include "rules/keys/key_template.h"

namespace freshet::rules {

/// Keys of one rule that have to go.
struct Drop {
  std::vector<std::string> keys;
  std::set<model::KeyPattern> patterns;
  std::string unsure;  ///< Why patterns stand where exact keys were hoped for, if they do.
};

/// A key template with the types of its placeholders: it spells keys, and patterns where it cannot.
class KeyForm {
 public:
  /// `shapes` has a regular expression for each placeholder, or nothing where its column cannot be found. In that case
  /// the rule's pattern stays `last_known`; with none, it matches no key, since a guess could match someone else's.
  /// `open` is as open_placeholders() gives it, or empty for none. `key` must outlive this.
  KeyForm(const KeyTemplate& key, std::vector<std::optional<std::string>> shapes, const model::KeyPattern* last_known,
          std::vector<bool> open = {});

  const KeyTemplate& key() const { return *key_; }
  const std::vector<std::optional<std::string>>& shapes() const { return shapes_; }
  bool shapes_known() const { return shapes_known_; }

  /// For each placeholder, whether its keys only ever go together, as those of a wildcard do.
  const std::vector<bool>& open() const { return open_; }

  /// All of the rule's keys.
  const model::KeyPattern& whole() const { return whole_; }

  /// Adds the key with these values, one for each placeholder. Nothing stands for any value.
  void add(std::span<const std::optional<std::string_view>> values, Drop& drop) const;

  /// The keys with these values.
  model::KeyPattern pattern(std::span<const std::optional<std::string_view>> values) const;

 private:
  const KeyTemplate* key_;
  std::vector<std::optional<std::string>> shapes_;
  std::vector<bool> open_;
  bool has_wildcard_;
  bool shapes_known_;
  model::KeyPattern whole_;
};

}  // namespace freshet::rules
