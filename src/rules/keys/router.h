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
  bool is_guess() const { return route && route->basis().from == RouteBasis::From::guess; }
  explicit operator bool() const { return route != nullptr; }
};

/// Finds a key's rule, for one state of the schema. Thread-safe.
class Router {
 public:
  /// A rule whose columns cannot be found matches nothing.
  Router(const Rules& rules, const db::Schema& schema, db::Dialect dialect);

  /// In the order in which they are believed. Each may be null.
  struct Sources {
    const db::Schema* schema = nullptr;
    const Router* earlier = nullptr;
    const model::Manifest* manifest = nullptr;
  };
  /// A rule that none of `sources` knows gets a guess: find() gives that last, and with a refusal.
  Router(const Rules& rules, const Sources& sources, db::Dialect dialect);

  /// An equal one for a busy thread, whose routes share no count of owners and no lock with this one's.
  Router unshared() const;

  /// Whether every route is from some schema.
  bool is_complete() const { return is_complete_; }
  /// Whether a rule matches `key` as it is spelled. It copies nothing.
  bool matches(std::string_view key) const { return first_match(key) != nullptr; }

  /// Of two rules that match, the first.
  Match find(std::string_view key) const;

  /// The rule that `key` is meant for, of which `first` is the first to match: "user:bob:posts" is a key of
  /// "user:{name}:posts", although "user:{name}" matches it too.
  const Route* plainest(const Route* first, std::string_view key) const;

  /// For a key that no rule matches as it is spelled: the one that it may mean, as "item:007" may mean "item:7", among
  /// the rules that have SQL or among the others.
  Match respelled(std::string_view key, bool has_sql) const;

  /// As find(), but null too for a key that only matches once it is respelled, or that has a refusal. It is valid as
  /// long as this object.
  const std::shared_ptr<const Route>& find_exact(std::string_view key) const;

  /// By the index of the rule; null where it has only a guess, or not even that.
  const std::vector<std::shared_ptr<const Route>>& routes() const { return routes_; }

 private:
  void add(const Rule& rule, std::optional<RouteBasis> basis);
  const std::shared_ptr<const Route>& first_match(std::string_view key) const;

  /// The indexes of the routes whose prefix is the first `size` bytes of `key`.
  std::span<const std::size_t> prefixed(std::string_view key, std::size_t size) const;

  std::vector<std::shared_ptr<const Route>> routes_;
  std::map<std::string, std::vector<std::size_t>, std::less<>> by_prefix_;
  std::set<std::size_t> prefix_sizes_;
  std::vector<std::shared_ptr<const Route>> guesses_;
  bool is_complete_ = true;
};

}  // namespace freshet::rules
