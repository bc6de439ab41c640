#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "derive/facts.h"
#include "derive/path.h"

namespace freshet::derive {

struct KeyParameter {
  std::string name;
  /// Only equalities of this domain bind it, so none if that is empty. Without one, all do.
  std::optional<std::string> domain;
};

/// The tables' columns and the placeholders, in classes of those that are equal.
class JoinGraph {
 public:
  using Tables = std::map<SourceId, const Table*>;

  /// `tables` must outlive this.
  JoinGraph(const std::vector<Equality>& equalities, const Tables& tables, const std::vector<KeyParameter>& parameters);

  /// How many placeholders a row of `reference` leads to.
  std::size_t bound(SourceId reference) const;

  /// First the shortest way from a row of `reference` to each placeholder, which watches nothing yet. Its lookup runs
  /// later than the change, and misses rows that have gone or moved by then. So there follows a path for the changes of
  /// each row on the way, which only goes through rows that come before it in one order. Of the rows that have changed,
  /// the first in that order then finds the key.
  std::vector<Path> paths(SourceId reference) const;

 private:
  struct Member {
    std::size_t column = 0;
    Wrapper wrapper;
    std::size_t group = 0;
  };
  struct Group {
    const Type* type = nullptr;
    std::set<SourceId> references;
    std::vector<std::size_t> placeholders;
  };
  struct Search {
    std::vector<SourceId> rows;       ///< Those that lead to a placeholder, the nearest first.
    std::vector<std::size_t> depths;  ///< Of each placeholder that is found, in ascending order.
  };

  Search search(SourceId start, const std::set<SourceId>* among) const;
  Path path_through(const std::vector<SourceId>& rows) const;
  const std::vector<Member>& members(SourceId reference) const;

  const Tables* tables_;
  std::size_t placeholders_;
  std::vector<Group> groups_;
  std::map<SourceId, std::vector<Member>> members_;
};

}  // namespace freshet::derive
