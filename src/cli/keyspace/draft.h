#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/keyspace/key_family.h"

namespace freshet::cli {

/// Holes of a key that name a row of a table.
struct RowName {
  const db::TableOutline* table = nullptr;
  std::vector<std::size_t> holes;
  /// Each has a column for each of those. The likeliest is first, and once the database has been asked, the right one.
  std::vector<std::vector<std::string>> choices;

  const std::vector<std::string>& columns() const { return choices.front(); }
};

/// A rule for a family of keys.
struct Draft {
  const KeyFamily* family = nullptr;
  std::vector<RowName> rows;
  std::vector<const db::TableOutline*> listed;  ///< The other tables that the key names, as "film:7:actors" does.
  std::vector<std::string> unknown_words;       ///< Those that may say that the value is no copy of rows.
  std::string name_space;                       ///< An unknown first segment, whose words are not among those.
  std::string doubt;                            ///< Why it is commented out, as a sentence. Empty if it is not.
  std::string evidence;                         ///< What speaks for it, likewise.
  std::vector<std::string> loaded;              ///< The columns of a `load`, if that gives what is cached.

  /// Keeps the first reason.
  void add_doubt(std::string reason) {
    if (doubt.empty()) doubt = std::move(reason);
  }
};

/// What the words of the family's keys suggest. Nothing if they name no table.
std::optional<Draft> draft_from_words(const KeyFamily& family, const TableNames& names);

}  // namespace freshet::cli
