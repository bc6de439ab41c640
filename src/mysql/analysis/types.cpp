#include "mysql/analysis/types.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/schema.h"
#include "mysql/analysis/lexer.h"

namespace freshet::mysql::analysis {
namespace {

using derive::Type;
using Family = ColumnType::Family;

/// MariaDB takes a day that no calendar has to equal 0000-00-00.
constexpr std::string_view kDayShape =
    "[0-9]{4}-(?:(?:0[0-9]|1[0-2])-(?:[01][0-9]|2[0-8])|(?:0[013-9]|1[0-2])-(?:29|30)|(?:0[013578]|1[02])-31)|"
    "(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)-02-29";

Type exact_type(std::string domain, std::string_view shape) {
  return {std::move(domain), std::string(shape), false, true};
}

Type integer_type() {
  return exact_type("integer", model::kIntegerShape);
}

std::string_view character_set(const ColumnType& column) {
  return std::string_view(column.collation).substr(0, column.collation.find('_'));
}

/// In some other sets, two characters print as one.
bool has_known_text(const ColumnType& column) {
  return is_listed(character_set(column), "utf8mb4 utf8mb3 utf8 latin1 ascii");
}

Type text_type(const ColumnType& column) {
  if (!has_known_text(column)) return {};
  // In a smaller set, a parameter may lose characters and then equal a value with question marks.
  const bool folds = column.folds() || character_set(column) != "utf8mb4";
  // In the collation of one language, two letters of ASCII can be equal.
  const bool is_general = is_listed(std::string_view(column.collation).substr(character_set(column).size() + 1),
                                    "bin nopad_bin general_ci general_cs general_nopad_ci unicode_ci unicode_nopad_ci "
                                    "unicode_520_ci unicode_520_nopad_ci 0900_bin 0900_ai_ci 0900_as_ci 0900_as_cs "
                                    "uca1400_ai_ci uca1400_ai_cs uca1400_as_ci uca1400_as_cs") ||
                          column.collation == "latin1_swedish_ci";
  return {"text " + column.collation, std::string(model::kAnything), folds, !column.folds(),
          is_general ? model::Folding::ascii : model::Folding::unknown};
}

std::optional<Wrapping> wrap_text(std::string_view function, const Type& operand,
                                  const std::vector<std::string>& literals) {
  std::string name(function);
  if (function == "lcase") name = "lower";
  if (function == "ucase") name = "upper";
  if (is_listed(function, "mid substring")) name = "substr";
  if (function == "octet_length") name = "length";
  if (function == "character_length") name = "char_length";
  if (function == "sha1") name = "sha";
  const derive::Wrapper call{name + "(", literals.empty() ? ")" : "," + join(literals, ",") + ")"};
  if (is_listed(name, literals.empty() ? "lower upper trim ltrim rtrim reverse" : "left right substr"))
    return Wrapping{call, operand};
  if (!literals.empty()) return std::nullopt;
  if (is_listed(name, "length char_length crc32")) return Wrapping{call, integer_type()};
  if (name == "md5") return Wrapping{call, exact_type("md5", "[0-9a-f]{32}")};
  if (name == "sha") return Wrapping{call, exact_type("sha1", "[0-9a-f]{40}")};
  return std::nullopt;
}

// These go by the text. A column can hold a day such as 2020-00-00, for which as a parameter YEAR() may give NULL.
std::optional<Wrapping> wrap_day(std::string_view function) {
  if (function == "date") return Wrapping{{"left(", ",10)"}, type_of(ColumnType::parse("date"))};
  const std::string_view part = function == "year" ? "1,4" : function == "month" ? "6,2" : "9,2";
  if (!is_listed(function, "year month day dayofmonth")) return std::nullopt;
  return Wrapping{{"cast(substr(", fmt::format(",{}) as signed)", part)}, integer_type()};
}

}  // namespace

Type type_of(const ColumnType& column) {
  // A key of the same shape can have more digits, or fewer.
  const auto numeral = [&](unsigned digits) {
    return Type{fmt::format("{}({})", column.family == Family::integer ? "zerofill" : column.name, digits),
                column.shape(), true, true};
  };
  switch (column.family) {
    case Family::integer:
      return column.zerofill ? numeral(column.padded_width()) : integer_type();
    case Family::decimal:
      return column.zerofill ? Type() : numeral(column.scale.value_or(0));
    case Family::year:
      return column.width.value_or(4) == 4 ? numeral(4) : Type();
    case Family::time:
    case Family::datetime:
      return numeral(column.width.value_or(0));
    case Family::date:
      return exact_type("date", kDayShape);
    case Family::text:
      return text_type(column);
    case Family::labels:
      if (column.folds() || !has_known_text(column)) return {};
      return exact_type(fmt::format("enum {} {}", column.collation, digest(column.shape())), column.shape());
    default:
      break;
  }
  if (column.name == "uuid") return exact_type("uuid", model::kUuidShape);
  if (is_listed(column.name, "binary varbinary tinyblob blob mediumblob longblob"))
    return exact_type("bytes", model::kAnything);
  return {};
}

bool is_integer(const Type& type) {
  return type.domain == "integer";
}

bool is_time_of_day(const Type& type) {
  return type.domain.starts_with("time(");
}

bool has_date(const Type& type) {
  return type.domain.starts_with("date") || type.domain.starts_with("timestamp");
}

derive::Wrapper parameter_wrapper(const ColumnType& column) {
  if (column.family != Family::text || !has_known_text(column)) return {};
  return {"convert(", fmt::format(" using {}) collate {}", character_set(column), column.collation)};
}

std::optional<Wrapping> wrapping_of(std::string_view function, const Type& operand,
                                    const std::vector<std::string>& literals) {
  if (operand.domain.starts_with("text ")) return wrap_text(function, operand, literals);
  // The day of a TIMESTAMP depends on the session's time zone.
  if (operand.domain.starts_with("date")) return literals.empty() ? wrap_day(function) : std::nullopt;
  if (!is_integer(operand)) return std::nullopt;
  // MySQL would take a parameter that stands alone for a DOUBLE.
  if (function == "abs" && literals.empty()) return Wrapping{{"abs(0 + ", ")"}, operand};
  if (literals.size() != 1 || !is_listed(function, "+ - * % div mod")) return std::nullopt;
  return Wrapping{{"(", fmt::format(" {} {})", function == "mod" ? "%" : function, literals.front())}, operand};
}

}  // namespace freshet::mysql::analysis
