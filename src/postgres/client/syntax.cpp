#include "postgres/client/syntax.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "db/sql_template.h"

namespace freshet::postgres {

namespace {

std::string enclosed(std::string_view text, char quote, std::string_view doubled) {
  std::string result(1, quote);
  for (const char byte : text) result.append(doubled.find(byte) == std::string_view::npos ? 1 : 2, byte);
  return result + quote;
}

}  // namespace

std::string identifier(std::string_view name) {
  return db::sql_identifier(name, db::Dialect::postgres);
}

std::string nul_problem(std::string_view parameter_name) {
  return fmt::format("the value of :{} has a NUL byte, which SQL text cannot. Pass bytes as hex.",
                     one_line(parameter_name));
}

std::string literal(std::string_view text) {
  return (text.find('\\') == std::string_view::npos ? "" : "E") + enclosed(text, '\'', "'\\");
}

std::string array_value(std::span<const std::optional<std::string_view>> elements) {
  std::string result = "{";
  for (const std::optional<std::string_view>& element : elements) {
    if (result.size() > 1) result += ',';
    if (!element) {
      result += "NULL";
      continue;
    }
    result += '"';
    for (const char byte : *element) {
      if (byte == '"' || byte == '\\') result += '\\';
      result += byte;
    }
    result += '"';
  }
  return result + '}';
}

model::Offset parse_lsn(std::string_view text) {
  const std::vector<std::string_view> halves = split(text, '/');
  const auto high = halves.size() == 2 ? parse_integer<std::uint32_t>(halves[0], 16) : std::nullopt;
  const auto low = halves.size() == 2 ? parse_integer<std::uint32_t>(halves[1], 16) : std::nullopt;
  if (!high || !low) throw FormatError(fmt::format("{} is not a log position", quoted(text)));
  return model::Offset{*high} << 32U | *low;
}

std::string format_lsn(model::Offset offset) {
  return fmt::format("{:X}/{:X}", offset >> 32U, offset & 0xFFFF'FFFFU);
}

}  // namespace freshet::postgres
