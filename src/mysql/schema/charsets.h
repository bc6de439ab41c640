#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "mysql/client/connection.h"

namespace freshet::mysql {

/// Converts text to UTF-8 as the server does. Its tables differ from iconv's, which also lacks some of its character
/// sets, so this asks the server about each character once. Throws as Connection does. Not thread-safe.
class Charsets {
 public:
  /// `connection` must outlive this.
  explicit Charsets(Connection& connection) : connection_(connection) {}

  /// See binlog::Context::append_text().
  bool append_text(unsigned collation, std::string_view text, std::string& out);

 private:
  struct Charset {
    std::string name;  ///< Empty if the server does not know the collation.
    std::unordered_map<std::string, std::string> characters;
  };

  Charset& charset_of(unsigned collation);

  /// Finds the character that `text` begins with. Returns false if it begins with none.
  bool learn(Charset& charset, std::string_view text);

  Connection& connection_;
  std::map<unsigned, Charset> by_collation_;
};

}  // namespace freshet::mysql
