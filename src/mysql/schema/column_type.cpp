#include "mysql/schema/column_type.h"

#include <map>

#include "base/text.h"
#include "db/sql_lexer.h"
#include "model/key_pattern.h"
#include "model/schema.h"
#include "mysql/schema/sql_tokenizer.h"

namespace freshet::mysql {
namespace {

using Family = ColumnType::Family;

Family family_of(std::string_view name, bool has_collation) {
  using enum Family;
  static const std::map<std::string_view, Family> families{
      {"tinyint", integer},   {"smallint", integer},   {"mediumint", integer}, {"int", integer},
      {"bigint", integer},    {"decimal", decimal},    {"float", real},        {"double", real},
      {"bit", bit},           {"year", year},          {"date", date},         {"time", time},
      {"datetime", datetime}, {"timestamp", datetime}, {"enum", labels},       {"set", labels},
      {"json", json},         {"uuid", other},         {"inet4", other},       {"inet6", other}};
  const auto found = families.find(name);
  if (found != families.end()) return found->second;
  return has_collation ? text : bytes;
}

bool compares_bytes(std::string_view collation) {
  return collation.ends_with("_nopad_bin") || collation.ends_with("_0900_bin");
}

std::string shape_of_labels(const ColumnType& type) {
  // Past this, the labels are not worth listing.
  constexpr std::size_t kLongest = 16'384;
  std::vector<std::string> labels;
  for (const std::string& label : type.labels) {
    // The catalog has a question mark for each character beyond three bytes.
    if (label.find_first_of("?\\") != std::string::npos) return std::string(model::kAnything);
    labels.push_back(model::literal_expression(label));
  }
  const std::string any = join(labels, "|");
  if (labels.empty() || any.size() > kLongest || type.collation == "binary") return std::string(model::kAnything);
  // An ENUM that was given an invalid value prints as nothing.
  return type.name == "enum" ? any + "|" : "(?:" + any + "|,)*";
}

}  // namespace

ColumnType ColumnType::parse(std::string_view type, std::string_view collation) {
  SqlTokenizer words(type);
  ColumnType result{.name = std::string(words.next()), .collation = std::string(collation)};
  result.family = family_of(result.name, !collation.empty() && collation != "binary");
  while (!words.done()) {
    if (words.take("zerofill")) {
      result.zerofill = true;
    } else if (const std::string_view word = words.next(); word.starts_with('\'')) {
      result.labels.push_back(db::without_quotes(word));
    } else if (const auto number = parse_integer<unsigned>(word)) {
      (result.width ? result.scale : result.width) = number;
    }
  }
  return result;
}

unsigned ColumnType::padded_width() const {
  if (!zerofill) return 0;
  if (family == Family::decimal) return width.value_or(0) + (scale.value_or(0) > 0 ? 1 : 0);
  if (family == Family::real) return width.value_or(name == "float" ? 12 : 22);
  return width.value_or(0);
}

std::string ColumnType::shape() const {
  std::string number = R"(-?[0-9]+(?:\.[0-9]+)?)";
  std::string day = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
  const std::string clock = R"([0-9]{2,}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?)";
  switch (family) {
    case Family::integer:
      return zerofill ? "[0-9]+" : std::string(model::kIntegerShape);
    case Family::decimal:
      return number;
    case Family::real:
      return (zerofill ? "0*" : "") + number + "(?:e-?[0-9]+)?";
    case Family::year:
      return "[0-9]{2}|[0-9]{4}";
    case Family::date:
      return day;
    case Family::time:
      return "-?" + clock;
    case Family::datetime:
      return day + " " + clock;
    case Family::labels:
      return shape_of_labels(*this);
    default:
      break;
  }
  if (name == "uuid") return std::string(model::kUuidShape);
  if (name == "inet4") return R"([0-9]+(?:\.[0-9]+){3})";
  return name == "inet6" ? "[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*" : std::string(model::kAnything);
}

bool ColumnType::folds() const {
  if (family == Family::integer) return zerofill;
  if (family == Family::text) return !compares_bytes(collation);
  if (family == Family::labels) return name != "enum" || shape() == model::kAnything;
  return family != Family::date && name != "varbinary" && name != "uuid";
}

bool equal_values_print_alike(const ColumnType& one, const ColumnType& other) {
  if (one.family == Family::integer && other.family == Family::integer) {
    return one.padded_width() == other.padded_width();
  }
  if (one.name == "varbinary" && other.name == "varbinary") return true;
  if (one.family != Family::text) return one == other && one.family != Family::real;
  // Nearly every collation folds case, or at least trailing spaces, which only CHAR never prints.
  const bool exact = compares_bytes(one.collation) || (one.collation.ends_with("_bin") && one.name == "char");
  return exact && one.name == other.name && one.collation == other.collation;
}

}  // namespace freshet::mysql
