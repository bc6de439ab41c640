#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/keyspace/table_names.h"

namespace freshet::cli {

/// A part that differs between the keys of a family, with the literal text in front of it.
struct KeyHole {
  enum class Kind {
    integer,
    uuid,
    text,    ///< Where a row's name would be.
    opaque,  ///< A hash, a token, or anything else that must not be shown.
  };

  std::string before;
  Kind kind = Kind::opaque;

  auto operator<=>(const KeyHole&) const = default;
};

/// What keys have in common that are spelled alike but for their values. It has nothing that looks like a secret.
struct KeyFrame {
  std::string prefix;  ///< A framework's.
  std::vector<KeyHole> holes;
  std::string end;  ///< The literal text after the last hole.

  auto operator<=>(const KeyFrame&) const = default;

  const std::string& first_literal() const { return holes.empty() ? end : holes.front().before; }
};

struct KeyFamily {
  struct Member {
    std::string_view key;
    std::vector<std::string_view> values;  ///< One for each hole.
  };

  KeyFrame frame;
  std::vector<Member> members;
};

/// Sorts keys into families, the largest first. They refer to `keys`.
std::vector<KeyFamily> find_families(const std::vector<std::string>& keys, const TableNames& names);

}  // namespace freshet::cli
