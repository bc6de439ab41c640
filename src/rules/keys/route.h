#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/load_servers.h"
#include "rules/keys/key_splitter.h"
#include "rules/keys/route_basis.h"

namespace freshet::rules {

/// The values of a key's placeholders, in their order.
using KeyValues = std::vector<std::string>;

/// A rule with the types of its placeholders: it takes keys apart. Thread-safe.
class Route {
 public:
  Route(Rule rule, RouteBasis basis);
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  const Rule& rule() const { return rule_; }
  const RouteBasis& basis() const { return basis_; }
  const std::string& prefix() const { return prefix_; }
  /// Of all its keys.
  model::KeyPattern pattern() const;

  /// `level`, for a reader that goes by this rule. It refers to this object.
  model::Level at(model::Level level) const {
    level.definition = definition_;
    level.meaning = basis_.meaning;
    level.needs_origin = rule_.is_cache_aside();
    return level;
  }

  /// `sql`, whose parameters must all be placeholders, with no runs yet.
  db::LoadQuery query(const db::SqlTemplate& sql, Instant deadline) const;

  /// Whether `key`, which begins with prefix(), is one of the rule's.
  bool matches(std::string_view key) const;

  /// Whether that takes a regular expression, which has a lock.
  bool needs_expression() const { return !is_integer_; }

  /// As matches(), for any key.
  bool owns(std::string_view key) const { return key.starts_with(prefix_) && matches(key); }

  /// The rule's key that `key` is but for how it writes an integer or a UUID, as "item:007" is "item:7". If it can be
  /// read in two such ways, it is given back as it is, and has an ambiguity().
  std::optional<std::string> respelled(std::string_view key) const;

  /// For a key that matches or that respelled() gave: why nobody can tell which values it has, with two ways to split
  /// it and the fix. Empty if there is only one way.
  std::string ambiguity(std::string_view key) const;

  /// Whether no key that matches has one.
  bool is_plain() const { return exact_.is_plain(); }

  /// For a key that matches. Throws Refused if it has an ambiguity(), as does arguments().
  KeyValues values(std::string_view key) const;
  std::string key(const KeyValues& values) const;

  /// What `name`, which must be a placeholder, is in `values`.
  const std::string& value_of(std::string_view name, const KeyValues& values) const;

  /// The value of each parameter of `sql`, which must all be placeholders, for a key that matches.
  std::vector<std::string> arguments(const db::SqlTemplate& sql, std::string_view key) const;

  /// Whether `key`, which matches, may be another kind of key: it has an ambiguity(), or has in a text placeholder a
  /// character that the template puts beside one, as "user:bob:session" has for "user:{name}".
  bool is_doubtful(std::string_view key) const;

  /// Whether a key can name a row that the log spells otherwise. Such a key must not be stored.
  bool folds() const { return basis_.shapes.folds; }

  /// Together they show how the rows spell a key. Empty if no table has a placeholder that folds.
  const std::vector<db::SpellingQuery>& spelling_queries() const { return basis_.spelling_queries; }

 private:
  KeyValues values_in(const Split& split) const;
  std::string describe(const Split& split) const;
  std::string describe(std::string_view key, const Splits& splits) const;

  Rule rule_;
  RouteBasis basis_;
  std::string definition_;
  std::string prefix_;
  std::vector<const KeyTemplate::Part*> holes_;
  const std::vector<std::string>& shapes_ = basis_.shapes.placeholders;
  std::string separators_;
  std::vector<std::size_t> texts_;  ///< The placeholders that can be any text.
  bool is_integer_ = false;         ///< All that follows the prefix is one integer, which needs no expression.
  KeySplitter exact_;
  std::optional<KeySplitter> lenient_;  ///< Nothing if respelled() never has an answer.
};

}  // namespace freshet::rules
