#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::rules {

/// A rule's `key`, such as "category:{category_id}:page:{*}".
class KeyTemplate {
 public:
  struct Part {
    enum class Kind { literal, placeholder, wildcard };
    Kind kind = Kind::literal;
    std::string text;              ///< The literal bytes, with doubled braces made single.
    std::size_t placeholder = 0;   ///< An index into placeholders().
    bool holds_separator = false;  ///< It is written as {path...} or {*...}.
  };

  static constexpr std::size_t kMaxBytes = 4096;
  static constexpr std::size_t kMaxHoles = 32;

  KeyTemplate() = default;

  /// Throws ConfigError, with no location in its message, for an empty or oversized template, an unmatched or empty
  /// brace, a second "...", or one that begins with "freshet:". Spaces around a placeholder's name are dropped.
  explicit KeyTemplate(std::string_view text);

  const std::string& text() const { return text_; }
  const std::vector<Part>& parts() const { return parts_; }

  /// Each name once, in order of first use.
  const std::vector<std::string>& placeholders() const { return placeholders_; }
  bool has_wildcard() const;

 private:
  void add_hole(std::string_view name);

  std::string text_;
  std::vector<Part> parts_;
  std::vector<std::string> placeholders_;
};

}  // namespace freshet::rules
