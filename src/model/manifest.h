#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/key_pattern.h"
#include "model/schema.h"
#include "model/shape.h"

namespace freshet::model {

/// What a process must know of a rule that is not in its own config.
struct RuleOutline {
  std::string name;
  std::string key_template;  ///< Empty if it is not known, and then neither is `has_load`.
  bool has_load = false;

  bool operator==(const RuleOutline&) const = default;
};

/// A rule that an earlier leader followed. Its keys may still be in Redis.
struct RemovedRule {
  RuleOutline outline;
  KeyPattern pattern;

  bool operator==(const RemovedRule&) const = default;
};

/// What a process needs to tell a rule's keys from others while it cannot ask the database.
struct KeyShapes {
  std::vector<std::string> placeholders;  ///< See Column::shape.
  bool folds = false;

  bool operator==(const KeyShapes&) const = default;
};

/// The rules and tables that a watermark speaks of. It is large and seldom changes, so it has its own key. A follower
/// that starts compares it with what it finds, and purges only the rules that differ.
struct Manifest {
  std::map<std::string, KeyPattern> rules;      ///< By the digest of the rule's definition.
  std::map<std::string, Members> tables;        ///< By the name that the rules use.
  std::map<std::string, RuleOutline> outlines;  ///< As `rules`. A stored manifest need not have them.
  std::vector<RemovedRule> removed;             ///< The oldest first.
  /// As `rules`, for those whose SQL has been read. See db::Derivation::meaning.
  std::map<std::string, std::string> meanings;
  /// As `rules`: why a rule's values must not be cached, with the fix. Such a rule is stored under another name, so
  /// that a release which does not know of this vouches for none of its keys.
  std::map<std::string, std::string> uncached;
  std::map<std::string, Members> frames;    ///< As `tables`, for those that some rule's SQL reads. See Table::frames.
  std::map<std::string, KeyShapes> shapes;  ///< As `rules`, for those that have ever fitted the schema.
  std::map<std::string, std::string> misfits;  ///< As `rules`: what one names that is not there, with the fix.
  /// If several hosts of the database are writable, that problem. Every rule is then `uncached`.
  std::string split_brain;

  ShapeTable memo;

  /// Empty if it has none.
  std::string meaning_of(const std::string& definition) const;

  /// Of one of `rules`. One that has no outline is named after the beginning of its keys, as in "item:*".
  RuleOutline outline_of(const std::string& definition) const;

  std::string encode() const;

  /// Throws FormatError, or ConfigError for the format of a later release.
  static Manifest decode(std::string_view text);

  bool operator==(const Manifest&) const = default;
};

}  // namespace freshet::model
