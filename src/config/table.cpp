#include "config/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "base/text.h"

namespace freshet::config {
namespace {

std::string_view toml_type_name(const toml::node& node) {
  if (node.is_string()) return "a string";
  if (node.is_integer()) return "a number";
  if (node.is_floating_point()) return "a decimal number";
  if (node.is_boolean()) return "a boolean";
  if (node.is_array()) return "an array";
  return node.is_table() ? "a table" : "a date or time";
}

/// Whether `text` could be a URL or a connection string that was pasted in the wrong place.
bool may_hold_password(std::string_view text) {
  return text.find_first_of(":@=") != std::string_view::npos;
}

std::string spelling_advice(std::string_view word, const std::vector<std::string>& valid) {
  const std::string close = did_you_mean(word, valid);
  return close.empty() ? fmt::format(" Use one of: {}.", join(valid, ", ")) : close;
}

}  // namespace

std::string Setting::where() const {
  return fmt::format("{}:{}", file_, node_->source().begin.line);
}

void Setting::fail(std::string_view problem) const {
  throw ConfigError(fmt::format("{}: {}", where(), problem));
}

void Setting::fail_type(std::string_view wanted) const {
  fail(fmt::format("`{}` is {}. Write {}.", name_, toml_type_name(*node_), wanted));
}

std::string Setting::unused_message(std::string_view when) const {
  return fmt::format("{}: `{}` has no effect {}.", where(), name_, when);
}

std::string_view Setting::text() const {
  if (!is_string()) fail_type("a string, in quotes");
  return node_->as_string()->get();
}

std::string_view Setting::word() const {
  const std::string_view value = trim(text());
  if (value.empty()) fail(fmt::format("`{}` is an empty string. Give it a value.", name_));
  if (one_line(value) != value) fail(fmt::format("`{}` holds a line break or control character. Remove it.", name_));
  return value;
}

std::string Setting::path() const {
  return (std::filesystem::path(file_).parent_path() / word()).string();
}

std::size_t Setting::choice(const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, word());
  if (found == choices.end())
    fail(fmt::format("`{}` has an unknown value.{}", name_, spelling_advice(word(), choices)));
  return static_cast<std::size_t>(found - choices.begin());
}

bool Setting::boolean() const {
  if (!node_->is_boolean()) fail_type("true or false, without quotes");
  return node_->as_boolean()->get();
}

std::int64_t Setting::integer(std::int64_t least, std::int64_t most) const {
  if (!node_->is_integer()) fail_type("a whole number, without quotes");
  const std::int64_t value = node_->as_integer()->get();
  if (value < least || value > most) {
    fail(fmt::format("`{}` is out of range. Write a number from {} to {}.", name_, least, most));
  }
  return value;
}

Millis Setting::duration(std::size_t skip) const {
  constexpr std::string_view kWanted = R"(a duration in quotes, such as "500ms" or "10m")";
  if (!is_string()) fail_type(kWanted);
  const std::string_view value = trim(word().substr(skip));
  if (may_hold_password(value)) fail(fmt::format("`{}` is not a duration. Write {}.", name_, kWanted));
  return located([&] { return parse_duration(value); });
}

std::uint64_t Setting::size(Zero zero) const {
  constexpr std::string_view kWanted = R"(a size in quotes, such as "512MB" or "1GB" (B, kB, MB, GB or TB))";
  constexpr std::array<std::string_view, 5> kUnits{"B", "KB", "MB", "GB", "TB"};
  const bool may_be_zero = zero == Zero::allowed;
  if (may_be_zero && node_->value_exact<std::int64_t>() == 0) return 0;
  if (!is_string()) fail_type(kWanted);
  const std::string_view value = word();
  double amount = -1;
  const char* rest = std::from_chars(value.begin(), value.end(), amount, std::chars_format::fixed).ptr;
  std::string unit(trim({rest, value.end()}));
  for (char& letter : unit) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  const auto* found = std::ranges::find(kUnits, unit);
  if (may_be_zero && amount == 0 && (found != kUnits.end() || unit.empty())) return 0;
  const double bytes = amount * std::pow(1024.0, found - kUnits.begin());
  if (found != kUnits.end() && bytes >= 1 && bytes < 0x1p63) return static_cast<std::uint64_t>(bytes);
  fail(fmt::format("`{}` is not a size{}. Write {}.", name_, may_be_zero ? "" : " above zero", kWanted));
}

std::vector<Setting> Setting::list() const {
  if (!node_->is_array()) return {*this};
  std::vector<Setting> elements;
  for (const toml::node& element : *node_->as_array()) elements.emplace_back(element, name_, file_);
  return elements;
}

std::vector<Setting> Setting::entries() const {
  std::vector<Setting> settings;
  for (const auto& [key, node] : *node_->as_table()) settings.emplace_back(node, key.str(), file_);
  return settings;
}

Section::Section(const Setting& setting, std::string_view title, const std::vector<std::string>& known)
    : self_(setting), title_(title) {
  if (!setting.is_table()) setting.fail_type(fmt::format("it as a table, {}", title));
  // The table is in alphabetical order, but people fix a file from the top.
  const toml::key* unknown = nullptr;
  for (const auto& [key, node] : *setting.node_->as_table()) {
    if (std::ranges::find(known, key.str()) != known.end()) continue;
    if (unknown == nullptr || key.source().begin < unknown->source().begin) unknown = &key;
  }
  if (unknown == nullptr) return;
  const std::string_view name = unknown->str();
  require(name, "").fail(fmt::format("unknown setting {}in {}.{}", may_hold_password(name) ? "" : quoted(name) + " ",
                                     title, spelling_advice(name, known)));
}

std::optional<Setting> Section::find(std::string_view name) const {
  const toml::table& table = *self_.node_->as_table();
  const auto found = table.find(name);
  if (found == table.end()) return std::nullopt;
  return Setting(found->second, found->first.str(), self_.file_);
}

Setting Section::require(std::string_view name, std::string_view fix) const {
  const auto found = find(name);
  if (!found) self_.fail(fmt::format("{} has no `{}`. {}", title_, name, fix));
  return *found;
}

}  // namespace freshet::config
