#include "rules/formats/json_fields.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.h"

namespace freshet::rules {
namespace {

/// A parsed document would have rounded each number to a double.
class FieldCollector final : public nlohmann::json::json_sax_t {
 public:
  std::map<std::string, db::Argument> fields;

  bool null() override { return add(std::nullopt, "null"); }
  bool boolean(bool value) override { return add(value ? "1" : "0", value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add_number(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add_number(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& digits) override { return add_number(digits); }
  bool string(string_t& value) override { return add(value, nlohmann::json(value).dump()); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open('{'); }
  bool end_object() override { return close('}'); }
  bool start_array(std::size_t /*size*/) override { return open('['); }
  bool end_array() override { return close(']'); }

  bool key(string_t& name) override {
    if (depth_ == 1) name_ = name;
    if (depth_ > 1) append(nlohmann::json(name).dump() + ':');
    return true;
  }

  bool parse_error(std::size_t place, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    throw FormatError("the value is not JSON, from byte " + std::to_string(place));
  }

 private:
  static constexpr int kDeepest = 64;

  bool add_number(const std::string& digits) { return add(digits, digits); }

  bool add(std::optional<std::string> bare, std::string_view json) {
    if (depth_ > 1) append(json);
    if (depth_ == 1 && name_) fields[*name_] = {.text = std::move(bare), .json = std::string(json)};
    return true;
  }

  void append(std::string_view json) {
    if (!nested_.empty() && std::string_view("{[:").find(nested_.back()) == std::string_view::npos) nested_ += ',';
    nested_ += json;
  }

  bool open(char bracket) {
    if (++depth_ > kDeepest) throw FormatError("the value's JSON is nested over 64 deep");
    if (depth_ > 1) append({&bracket, 1});
    return true;
  }

  bool close(char bracket) {
    if (depth_-- > 1) nested_ += bracket;
    return depth_ != 1 || add(std::exchange(nested_, {}), {});
  }

  int depth_ = 0;
  std::optional<std::string> name_;
  std::string nested_;
};

}  // namespace

std::map<std::string, db::Argument> json_fields(std::string_view json) {
  FieldCollector collector;
  nlohmann::json::sax_parse(json, &collector);
  return std::move(collector.fields);
}

}  // namespace freshet::rules
