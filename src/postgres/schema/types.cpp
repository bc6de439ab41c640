#include "postgres/schema/types.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/key_pattern.h"

namespace freshet::postgres {
namespace {

// Past this, an enum's labels are not worth listing.
constexpr std::size_t kLongestEnumShape = 16'384;

// The numbers are those of PostgreSQL's built-in types, which never change.
const std::map<Oid, std::string>& built_in_shapes() {
  static const std::map<Oid, std::string> shapes = [] {
    const std::string integer(model::kIntegerShape);
    const std::string decimal = R"(-?[0-9]+(?:\.[0-9]+)?)";
    const std::string real = decimal + "(?:e[-+][0-9]+)?|NaN|-?Infinity";
    const std::string date = "[0-9]{4,}-[0-9]{2}-[0-9]{2}";
    const std::string time = R"([0-9]{2,}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?)";
    const std::string zone = "[-+][0-9]{2}(?::[0-9]{2}){0,2}";
    const std::string end = "(?: BC)?|-?infinity";
    const std::string span = "(?:[-+]?[0-9]+ (?:year|mon|day)s?|[-+]?" + time + ")";
    const std::string address = R"((?:[0-9]+(?:\.[0-9]+){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*)(?:/[0-9]+)?)";
    return std::map<Oid, std::string>{
        {16, "[tf]"},
        {17, R"(\\x(?:[0-9a-f]{2})*)"},
        {20, integer},
        {21, integer},
        {23, integer},
        {26, "0|[1-9][0-9]*"},  // An oid of -1 is printed as 4294967295.
        {650, address},
        {700, real},
        {701, real},
        {774, "[0-9a-f]{2}(?::[0-9a-f]{2}){7}"},
        {829, "[0-9a-f]{2}(?::[0-9a-f]{2}){5}"},
        {869, address},
        {1082, date + end},
        {1083, time},
        {1114, date + " " + time + end},
        {1184, date + " " + time + zone + end},
        {1186, span + "(?: " + span + ")*|-?infinity"},
        {1266, time + zone},
        {1560, "[01]*"},
        {1562, "[01]*"},
        {1700, decimal + "|NaN|-?Infinity"},
        {2950, std::string(model::kUuidShape)},
        {3220, "[0-9A-F]+/[0-9A-F]+"},
    };
  }();
  return shapes;
}

}  // namespace

std::string type_shape(const Catalog& catalog, Oid type) {
  const Oid base = catalog.base_type(type);
  if (const auto known = built_in_shapes().find(base); known != built_in_shapes().end()) return known->second;
  const auto found = catalog.types.find(base);
  if (found == catalog.types.end()) return std::string(model::kAnything);
  if (found->second.array) return R"((?:\[[-0-9:\[\]]*\]=)?\{.*\})";
  std::vector<std::string> labels;
  for (const std::string& label : found->second.labels) labels.push_back(model::literal_expression(label));
  const std::string shape = join(labels, "|");
  return labels.empty() || shape.size() > kLongestEnumShape ? std::string(model::kAnything) : shape;
}

bool type_folds(const Catalog& catalog, Oid type) {
  // Booleans, bytea, "char", name, the integers, text, MAC addresses, varchar, date, bit strings and uuid.
  static const std::set<Oid> exact{16, 17, 18, 19, 20, 21, 23, 25, 26, 774, 829, 1043, 1082, 1560, 1562, 2950};
  const Oid base = catalog.base_type(type);
  const auto found = catalog.types.find(base);
  return !exact.contains(base) && (found == catalog.types.end() || found->second.labels.empty());
}

db::LoadedColumn::Kind kind_of_type(Oid type) {
  using enum db::LoadedColumn::Kind;
  static const std::map<Oid, db::LoadedColumn::Kind> kinds{{16, boolean}, {17, hex_bytes}, {20, number}, {21, number},
                                                           {23, number},  {26, number},    {114, json},  {700, number},
                                                           {701, number}, {1700, number},  {3802, json}};
  const auto found = kinds.find(type);
  return found == kinds.end() ? text : found->second;
}

std::string type_version(const Catalog& catalog, Oid type) {
  const auto found = catalog.types.find(catalog.base_type(type));
  if (found == catalog.types.end() || (found->second.labels.empty() && found->second.parts.empty())) return {};
  std::string version = found->second.fields;
  for (const std::string& label : found->second.labels) version += fmt::format("{}:{}", label.size(), label);
  for (const Oid part : found->second.parts) version += fmt::format("({}{})", part, type_version(catalog, part));
  return digest(version);
}

}  // namespace freshet::postgres
