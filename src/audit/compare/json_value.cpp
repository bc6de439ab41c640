#include "audit/compare/json_value.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"

namespace freshet::audit {
namespace {

/// The library's own document would round each number to a double.
class JsonBuilder final : public nlohmann::json::json_sax_t {
 public:
  using Kind = JsonValue::Kind;

  JsonValue take() { return std::move(open_.front().items.front()); }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add({Kind::boolean, value ? "true" : "false"}); }
  bool number_integer(number_integer_t value) override { return add({Kind::number, std::to_string(value)}); }
  bool number_unsigned(number_unsigned_t value) override { return add({Kind::number, std::to_string(value)}); }
  bool number_float(number_float_t /*value*/, const string_t& digits) override { return add({Kind::number, digits}); }
  bool string(string_t& value) override { return add({Kind::string, std::move(value)}); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::array); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    open_.back().names.push_back(std::move(name));
    return true;
  }

  /// Of two fields with one name, the later counts.
  bool end_object() override {
    JsonValue& object = open_.back();
    std::map<std::string, JsonValue> fields;
    for (std::size_t index = 0; index < object.items.size(); ++index) {
      fields[std::move(object.names[index])] = std::move(object.items[index]);
    }
    object = {Kind::object};
    for (auto& [name, value] : fields) {
      object.names.push_back(name);
      object.items.push_back(std::move(value));
    }
    return close();
  }

  bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr std::size_t kDeepest = 256;

  bool add(JsonValue value) {
    open_.back().items.push_back(std::move(value));
    return true;
  }

  bool open(Kind kind) {
    open_.push_back({kind});
    return open_.size() <= kDeepest + 1;
  }

  bool close() {
    JsonValue done = std::move(open_.back());
    open_.pop_back();
    return add(std::move(done));
  }

  std::vector<JsonValue> open_{1};
};

/// Its sign, its digits without the zeros at either end, and the power of ten of the last of those.
std::optional<std::string> normal_number(std::string_view text) {
  static const re2::RE2 number(R"((?:\+|(-))?([0-9]*)(?:\.([0-9]*))?(?:[eE]\+?(-?[0-9]{1,9}))?)");
  std::string sign;
  std::string digits;
  std::string fraction;
  std::string exponent;
  if (!re2::RE2::FullMatch({text.data(), text.size()}, number, &sign, &digits, &fraction, &exponent))
    return std::nullopt;
  digits += fraction;
  if (digits.empty()) return std::nullopt;
  const std::size_t first = digits.find_first_not_of('0');
  if (first == std::string::npos) return "0";
  const std::size_t end = digits.find_last_not_of('0') + 1;
  const std::int64_t power = parse_integer<std::int64_t>(exponent).value_or(0) - std::ssize(fraction) +
                             static_cast<std::int64_t>(digits.size() - end);
  return fmt::format("{}{}e{}", sign, digits.substr(first, end - first), power);
}

}  // namespace

bool same_number(std::string_view left, std::string_view right) {
  if (left == right) return true;
  const std::optional<std::string> normal = normal_number(left);
  return normal && normal == normal_number(right);
}

std::optional<JsonValue> JsonValue::parse(std::string_view json) {
  JsonBuilder builder;
  // The parser would stop at a NUL, and take what is before it for all.
  if (json.find('\0') != std::string_view::npos || !nlohmann::json::sax_parse(json, &builder)) return std::nullopt;
  return builder.take();
}

const JsonValue* JsonValue::find(std::string_view name) const {
  if (kind == Kind::array) {
    const std::size_t index = parse_integer<std::size_t>(name).value_or(items.size());
    return index < items.size() ? &items[index] : nullptr;
  }
  const auto found = std::lower_bound(names.begin(), names.end(), name);
  return found == names.end() || *found != name ? nullptr : &items[static_cast<std::size_t>(found - names.begin())];
}

std::string JsonValue::dump() const {
  if (kind == Kind::null) return "null";
  if (kind == Kind::string) return nlohmann::json(text).dump();
  if (!is_container()) return text;
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (std::size_t index = 0; index < items.size(); ++index) {
    parts.push_back((names.empty() ? "" : nlohmann::json(names[index]).dump() + ':') + items[index].dump());
  }
  return kind == Kind::array ? '[' + join(parts, ",") + ']' : '{' + join(parts, ",") + '}';
}

bool JsonValue::operator==(const JsonValue& other) const {
  if (kind != other.kind) return false;
  return kind == Kind::number ? same_number(text, other.text)
                              : text == other.text && names == other.names && items == other.items;
}

}  // namespace freshet::audit
