#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::db {

enum class Dialect { postgres, mysql };

/// The dialect of the database that `url` names. MariaDB's is MySQL's.
inline Dialect dialect_of(std::string_view url) {
  return url.starts_with("mysql://") || url.starts_with("mariadb://") ? Dialect::mysql : Dialect::postgres;
}

/// `name` as an SQL identifier, always quoted.
std::string sql_identifier(std::string_view name, Dialect dialect);

/// The parameter `name` as an SqlTemplate has it, quoted if it must be.
std::string sql_parameter(std::string_view name);

/// One SQL statement with `:name` parameters, scanned by its dialect's lexical rules. A colon is left alone in a
/// `::type` cast, in `:=`, in any kind of string, in a quoted identifier, in a comment, and in an array slice right
/// after its lower bound (`a[1:n]`, `a[lo:hi]`).
class SqlTemplate {
 public:
  static constexpr std::size_t kMaxBytes = 65'536;

  SqlTemplate() = default;

  /// Throws ConfigError, with no location in its message, for an empty or oversized statement, a NUL, an open quote
  /// or comment, a `$1` or `?` parameter, or a second statement. A final semicolon is dropped.
  explicit SqlTemplate(std::string_view text, Dialect dialect = Dialect::postgres);

  const std::string& text() const { return text_; }

  /// Each name once, in order of first use.
  const std::vector<std::string>& parameters() const { return parameters_; }

  /// The statement with `spell(i)` in place of each use of parameters()[i]. It may end in a line comment.
  std::string render(const std::function<std::string(std::size_t)>& spell) const;

  bool operator==(const SqlTemplate&) const = default;

 private:
  std::string text_;
  std::vector<std::string> parameters_;
  std::vector<std::string> pieces_;  ///< The text around the uses: one more than there are uses.
  std::vector<std::size_t> uses_;
};

}  // namespace freshet::db
