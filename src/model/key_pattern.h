#pragma once

#include <compare>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace freshet::model {

/// The regular expression for any bytes at all.
inline constexpr std::string_view kAnything = ".*";

/// A set of keys: literal bytes, then a regular expression (RE2 syntax, over bytes) for all the rest.
struct KeyPattern {
  std::string prefix;
  std::string rest;

  void append_literal(std::string_view bytes);
  void append_expression(std::string_view expression);

  auto operator<=>(const KeyPattern&) const = default;
};

/// Whether kIntegerShape matches all of `text`. It is the commonest shape, and this is quicker than RE2.
bool has_integer_shape(std::string_view text);

/// The regular expression for exactly `bytes`.
std::string literal_expression(std::string_view bytes);

/// Compiles an expression over bytes, in which only named groups capture. Throws FormatError.
std::shared_ptr<const re2::RE2> compile_expression(const std::string& expression);

bool matches_all_of(const re2::RE2& expression, std::string_view bytes);

/// Patterns compiled for matching. The time that a key takes does not grow with the number of distinct prefixes.
/// Of Freshet's own keys only stamps match, and only if a pattern has just their prefix. Thread-safe.
class PatternSet {
 public:
  PatternSet() = default;

  /// Throws FormatError for an expression that does not compile.
  explicit PatternSet(const std::set<KeyPattern>& patterns);

  bool matches(std::string_view key) const;

  /// A Redis glob that every matching key passes. Other keys may pass it too.
  const std::string& glob() const { return glob_; }

 private:
  /// Of what follows a prefix.
  using Test = std::function<bool(std::string_view rest)>;

  static Test test_for(const std::string& expression);

  std::map<std::string, std::vector<Test>, std::less<>> by_prefix_;
  std::set<std::size_t> prefix_sizes_;
  std::string glob_ = "*";
};

}  // namespace freshet::model
