#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rules/keys/route.h"

namespace freshet::rules {

struct Match {
  std::shared_ptr<const Route> route;  ///< Null if no rule matches.
  std::string key;                     ///< As the log spells it, where that is known without a query.
  /// Why the key must be refused: its rule has SQL, and nobody can tell which row it names. Otherwise empty.
  std::string refusal;

  const Rule& rule() const { return route->rule(); }
  explicit operator bool() const { return route != nullptr; }
};

/// Finds a key's rule, for one state of the schema. Thread-safe.
class Router {
 public:
  /// A rule whose columns have gone keeps its route in `earlier`. Without one it matches nothing.
  Router(const Rules& rules, const db::Schema& schema, db::Dialect dialect, const Router* earlier = nullptr);

  /// Of two rules that match, the first.
  Match find(std::string_view key) const;

  /// For a key that no rule matches as it is spelled: the one that it may mean, as "item:007" may mean "item:7", among
  /// the rules that have SQL or among the others.
  Match respelled(std::string_view key, bool has_sql) const;

  /// As find(), but null too for a key that only matches once it is respelled, or that has a refusal. It is valid as
  /// long as this object.
  const std::shared_ptr<const Route>& find_exact(std::string_view key) const;

  /// By the index of the rule; null where it matches nothing.
  const std::vector<std::shared_ptr<const Route>>& routes() const { return routes_; }

 private:
  const std::shared_ptr<const Route>& first_match(std::string_view key) const;

  /// The indexes of the routes whose prefix is the first `size` bytes of `key`.
  std::span<const std::size_t> prefixed(std::string_view key, std::size_t size) const;

  std::vector<std::shared_ptr<const Route>> routes_;
  std::map<std::string, std::vector<std::size_t>, std::less<>> by_prefix_;
  std::set<std::size_t> prefix_sizes_;
};

}  // namespace freshet::rules
