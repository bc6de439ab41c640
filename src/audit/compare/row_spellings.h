#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "audit/compare/loader.h"

namespace freshet::audit {

/// Asks the primary how its rows spell keys, since a change drops a key only in that spelling. Not thread-safe.
class RowSpellings {
 public:
  /// `database` must outlive this.
  explicit RowSpellings(db::LoadServers& database) : loader_(database, "the spelling query") {}

  /// How many queries look_up() runs for each key.
  std::size_t queries_for(const rules::Route& route) const;

  /// Each of `keys` as its rows spell it. It stays as it is if one of them spells it so, if there is none, or if the
  /// query fails. They must be the rule's, and split in one way. Throws ConnectionError.
  std::vector<std::string> look_up(const rules::Route& route, std::span<const std::string_view> keys);

 private:
  RowLoader loader_;
  std::set<std::string> given_up_;  ///< The names of rules.
};

}  // namespace freshet::audit
