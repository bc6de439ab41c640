#pragma once

#include <toml++/toml.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/time.h"

namespace freshet::config {

/// One value of the config, with its name and its place. It borrows all three.
/// Each reader throws ConfigError, with FILE:LINE, for a value of the wrong type or form.
class Setting {
 public:
  Setting(const toml::node& node, std::string_view name, std::string_view file)
      : node_(&node), name_(name), file_(file) {}

  std::string_view name() const { return name_; }

  /// "freshet.toml:14".
  std::string where() const;

  /// Throws ConfigError with this place before `problem`.
  [[noreturn]] void fail(std::string_view problem) const;

  /// The entry of Config::unused for this setting: it has no effect `when`.
  std::string unused_message(std::string_view when) const;

  /// Returns `read()`, and puts this place before the message of a ConfigError that it throws.
  template <class Read>
  auto located(const Read& read) const {
    try {
      return read();
    } catch (const ConfigError& error) {
      fail(error.what());
    }
  }

  bool is_string() const { return node_->is_string(); }
  bool is_table() const { return node_->is_table(); }

  /// A string, byte for byte.
  std::string_view text() const;

  /// A string without the spaces around it. It is not empty and holds no control character.
  std::string_view word() const;

  /// A file's name, which is from the config's folder unless it is absolute.
  std::string path() const;

  /// The index of the value among `choices`.
  std::size_t choice(const std::vector<std::string>& choices) const;

  bool boolean() const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;

  /// The duration that follows the first `skip` bytes of word().
  Millis duration(std::size_t skip = 0) const;

  enum class Zero { refused, allowed };

  /// A size, such as "512MB", in bytes. Zero needs no unit.
  std::uint64_t size(Zero zero = Zero::refused) const;

  /// The elements of an array. Any other value is a list of one.
  std::vector<Setting> list() const;

  /// The settings of a table, whatever their names.
  std::vector<Setting> entries() const;

 private:
  friend class Section;

  [[noreturn]] void fail_type(std::string_view wanted) const;

  const toml::node* node_;
  std::string_view name_;
  std::string_view file_;
};

/// A table of the config whose settings all have known names.
class Section {
 public:
  /// Throws ConfigError unless `setting` is a table that holds only `known` names. `title` is for messages.
  Section(const Setting& setting, std::string_view title, const std::vector<std::string>& known);

  std::optional<Setting> find(std::string_view name) const;

  /// Throws ConfigError, which ends with `fix`, if the setting is missing.
  Setting require(std::string_view name, std::string_view fix) const;

 private:
  Setting self_;
  std::string_view title_;
};

}  // namespace freshet::config
