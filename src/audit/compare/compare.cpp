#include "audit/compare/compare.h"

#include <algorithm>
#include <map>
#include <set>

#include "audit/compare/json_value.h"
#include "audit/compare/spelling.h"
#include "base/text.h"
#include "model/fields.h"
#include "rules/formats/formats.h"

namespace freshet::audit {
namespace {

using Result = Comparison::Result;
using JsonKind = JsonValue::Kind;
using CellKind = db::LoadedColumn::Kind;

constexpr const char* kOpaque = "the value is serialized or compressed. Give the rule a decoder";
constexpr const char* kNotJson = "the value is not JSON. Give the rule a decoder, or have `load` give the one column";
constexpr const char* kSqlArray = "a column is an SQL array. Put to_json() around it in `load`";
constexpr const char* kOtherForm = "the value is JSON of another form than `load` gives. Set the format, or a path";
constexpr const char* kManyRows = "`load` gives several rows. Have it give one, or set the format json-array";
constexpr const char* kUnreadObject =
    "a column is cached as an object that the decoder cannot read. Leave it out of `load`, or write a decoder";
constexpr const char* kOtherFields =
    "the cached object lacks a column of `load`. Select only what it holds, under its fields' names";

/// A decoder marks an instance of a class with this field.
bool is_instance(const JsonValue& value) {
  return value.kind == JsonKind::object && value.find("@class") != nullptr;
}

/// A column may hold such JSON itself, also as text.
bool may_be_instance(const JsonValue& stored) {
  return is_instance(stored) || stored.text.find("@class") != std::string::npos;
}

/// A row that is cached as a list of values does not say which column each is.
bool is_tuple(const JsonValue& cached, int to_columns) {
  return to_columns == 1 && cached.kind == JsonKind::array && !cached.items.empty();
}

/// Cuts at whole characters.
std::string excerpt(std::string_view text, std::size_t from) {
  constexpr std::size_t kBytes = 120;
  const auto character_at = [text](std::size_t place) {
    for (int back = 0; back < 3 && place > 0 && place < text.size() && (text[place] & 0xC0) == 0x80; ++back) --place;
    return std::min(place, text.size());
  };
  const std::size_t first = character_at(from);
  const std::size_t end = character_at(first + kBytes);
  return (first > 0 ? "..." : "") + std::string(text.substr(first, end - first)) + (end < text.size() ? "..." : "");
}

Comparison difference(std::string place, std::string_view cached, std::string_view stored) {
  constexpr std::size_t kLead = 12;
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(cached, stored).in1 - cached.begin());
  const std::size_t from = same > 2 * kLead ? same - kLead : 0;
  return {Result::differs, excerpt(place, 0), excerpt(cached, from), excerpt(stored, from)};
}

std::string step_into(const std::string& place, const std::string& name) {
  return place.empty() ? name : place + '.' + name;
}

Comparison compare_json(const JsonValue& cached, const JsonValue& stored, const std::string& place, int to_columns);

Comparison compare_objects(const JsonValue& cached, const JsonValue& stored, const std::string& place, int to_columns) {
  std::set<std::string> names(stored.names.begin(), stored.names.end());
  // A model holds more than its row.
  const bool is_model = to_columns == 1 && is_instance(cached);
  if (!is_model) names.insert(cached.names.begin(), cached.names.end());
  Comparison worst;
  for (const std::string& name : names) {
    const JsonValue* ours = cached.find(name);
    const JsonValue* theirs = stored.find(name);
    if (ours == nullptr && is_model) {
      worst = cannot_compare(kOtherFields);
      continue;
    }
    // Many serializers leave a NULL column out.
    if (ours == nullptr && to_columns == 1 && theirs->kind == JsonKind::null) continue;
    if (ours == nullptr || theirs == nullptr) {
      return difference(step_into(place, name), ours != nullptr ? ours->dump() : "(missing)",
                        theirs != nullptr ? theirs->dump() : "(missing)");
    }
    if (*ours == *theirs) continue;
    Comparison inner = compare_json(*ours, *theirs, step_into(place, name), to_columns - 1);
    if (inner.is_stale()) return inner;
    if (inner.result == Result::unknown) worst = std::move(inner);
  }
  return worst;
}

Comparison compare_arrays(const JsonValue& cached, const JsonValue& stored, const std::string& place, int to_columns) {
  if (cached.items.size() != stored.items.size()) {
    return difference(place, counted(cached.items.size(), "element"), counted(stored.items.size(), "element"));
  }
  Comparison worst;
  for (std::size_t index = 0; index < stored.items.size(); ++index) {
    if (cached.items[index] == stored.items[index]) continue;
    // Rows of one column are often cached as a list of their values.
    const bool is_bare =
        to_columns == 2 && stored.items[index].items.size() == 1 && !cached.items[index].is_container();
    const JsonValue& theirs = is_bare ? stored.items[index].items.front() : stored.items[index];
    Comparison inner = compare_json(cached.items[index], theirs, step_into(place, std::to_string(index)),
                                    is_bare ? 0 : to_columns - 1);
    if (inner.is_stale()) return inner;
    if (inner.result == Result::unknown) worst = std::move(inner);
  }
  return worst;
}

Comparison compare_column(const JsonValue& cached, const JsonValue& stored, const std::string& place) {
  const bool is_quantity = stored.kind == JsonKind::number || stored.kind == JsonKind::boolean;
  if (is_quantity ? same_quantity(cached.text, stored.text) : same_but_for_form(cached.text, stored.text)) return {};
  if (cached.kind == JsonKind::array && stored.text.starts_with('{')) return cannot_compare(kSqlArray);
  return difference(place, cached.dump(), stored.dump());
}

/// `to_columns` is how much further down the columns are. What a JSON column holds has types of its own.
Comparison compare_json(const JsonValue& cached, const JsonValue& stored, const std::string& place, int to_columns) {
  if (to_columns <= 0 && is_instance(cached) && !may_be_instance(stored)) return cannot_compare(kUnreadObject);
  if (is_tuple(cached, to_columns)) return cannot_compare(kOtherForm);
  if (to_columns >= 0 && cached.is_container() != stored.is_container()) {
    // MariaDB's JSON columns are text, and an envelope may hold its payload as a string.
    const JsonValue& plain = cached.is_container() ? stored : cached;
    const std::optional<JsonValue> inner = plain.kind == JsonKind::string ? JsonValue::parse(plain.text) : std::nullopt;
    if (inner && inner->is_container()) {
      return compare_json(cached.is_container() ? cached : *inner, stored.is_container() ? stored : *inner, place,
                          to_columns);
    }
  }
  if (cached.kind == JsonKind::object && stored.kind == JsonKind::object)
    return compare_objects(cached, stored, place, to_columns);
  if (cached.kind == JsonKind::array && stored.kind == JsonKind::array)
    return compare_arrays(cached, stored, place, to_columns);
  if (cached == stored) return {};
  return to_columns == 0 ? compare_column(cached, stored, place) : difference(place, cached.dump(), stored.dump());
}

/// One column, against the bytes that an application made of it.
Comparison compare_cell(std::string_view cached, std::string_view stored, CellKind kind, const std::string& place) {
  const bool is_quantity = kind == CellKind::number || kind == CellKind::boolean;
  if (cached == stored || (is_quantity ? same_quantity(cached, stored) : same_but_for_form(cached, stored))) return {};
  if (kind == CellKind::bytes || kind == CellKind::hex_bytes) return difference(place, cached, stored);
  if (is_serialized(cached) && !is_serialized(stored)) return cannot_compare(kOpaque);
  const std::optional<JsonValue> ours = JsonValue::parse(cached);
  if (!ours) return difference(place, cached, stored);
  const std::optional<JsonValue> theirs = JsonValue::parse(stored);
  if (theirs && (theirs->is_container() || kind == CellKind::json)) return compare_json(*ours, *theirs, place, -1);
  if (ours->is_container())
    return cannot_compare(ours->kind == JsonKind::array && stored.starts_with('{') ? kSqlArray : kOtherForm);
  const bool is_quoted =
      ours->kind == JsonKind::string && compare_cell(ours->text, stored, kind, place).result == Result::same;
  return is_quoted ? Comparison() : difference(place, cached, stored);
}

model::Value value_as(rules::Format format, const Truth& truth) {
  return value_of_rows(rules::Rule{.format = format}, truth.columns, truth.rows);
}

/// One column is text unless the rule says otherwise, and several cannot be.
rules::Format string_format(const Truth& truth) {
  const rules::Format format = truth.rule.format;
  return format == rules::Format::hash || (format == rules::Format::text && truth.columns.size() != 1)
             ? rules::Format::json
             : format;
}

bool has_too_many_rows(const Truth& truth) {
  return truth.rows.size() > 1 && truth.rule.format != rules::Format::json_array;
}

/// Applications cache a missing row as `null`, and no rows as `[]`.
Comparison compare_with_nothing(const JsonValue* json, std::string_view cached, const Truth& truth) {
  const bool says_so =
      json != nullptr && (json->kind == JsonKind::null || (json->kind == JsonKind::array && json->items.empty()));
  if (says_so) return {};
  return truth.rows.empty() ? Comparison{Result::row_gone, {}, excerpt(cached, 0)} : difference({}, cached, "(NULL)");
}

Comparison compare_payload(const JsonValue& payload, const model::Value& stored, const Truth& truth) {
  if (!stored) return compare_with_nothing(&payload, payload.dump(), truth);
  const rules::Format format = string_format(truth);
  if (format == rules::Format::text) {
    const bool is_bare = payload.kind == JsonKind::string && truth.columns.front().kind != CellKind::json;
    return compare_cell(is_bare ? payload.text : payload.dump(), *stored, truth.columns.front().kind, {});
  }
  const std::optional<JsonValue> rows = JsonValue::parse(*stored);
  if (!rows) return cannot_compare("the row is nested over 256 deep, or has a number out of range");
  if (payload.is_container() && payload.kind != rows->kind && !payload.items.empty()) return cannot_compare(kOtherForm);
  return compare_json(payload, *rows, {}, format == rules::Format::json ? 1 : 2);
}

}  // namespace

Comparison compare_string(std::string_view cached, const Truth& truth) {
  if (has_too_many_rows(truth)) return cannot_compare(kManyRows);
  const rules::Format format = string_format(truth);
  const model::Value stored = value_as(format, truth);
  const std::optional<std::vector<std::string>>& path = truth.rule.audit_path;
  if (stored && !path) {
    if (cached == *stored) return {};
    if (format == rules::Format::text) return compare_cell(cached, *stored, truth.columns.front().kind, {});
  }
  const std::optional<JsonValue> json = JsonValue::parse(cached);
  if (!json && truth.rows.empty()) return compare_with_nothing(nullptr, cached, truth);
  if (!json && is_serialized(cached)) return cannot_compare(kOpaque);
  if (!json) return stored || path ? cannot_compare(kNotJson) : compare_with_nothing(nullptr, cached, truth);
  const JsonValue* payload = &*json;
  for (std::size_t step = 0; path && step < path->size() && payload != nullptr; ++step)
    payload = payload->find((*path)[step]);
  if (payload == nullptr) return cannot_compare("the value has nothing at the path. Correct the path");
  return compare_payload(*payload, stored, truth);
}

Comparison compare_hash(std::string_view packed, const Truth& truth) {
  if (truth.rows.size() > 1) return cannot_compare(kManyRows);
  const model::Fields fields = model::unpack_fields(packed);
  if (truth.rows.empty()) return {Result::row_gone, {}, "a hash of " + counted(fields.size(), "field")};
  std::map<std::string_view, std::string_view> cached(fields.begin(), fields.end());
  const std::string row = value_as(rules::Format::hash, truth).value_or("");
  const model::Fields present = model::unpack_fields(row);
  const std::map<std::string_view, std::string_view> stored(present.begin(), present.end());
  Comparison worst;
  for (const auto& [name, kind] : truth.columns) {
    const auto ours = cached.extract(name);
    const auto theirs = stored.find(name);
    // A hash has no NULL, so applications leave the field out or empty.
    if (theirs == stored.end() && (!ours || ours.mapped().empty())) continue;
    if (!ours) return difference(name, "(missing)", theirs->second);
    Comparison cell = theirs == stored.end() && !is_serialized(ours.mapped())
                          ? difference(name, ours.mapped(), "(NULL)")
                          : compare_cell(ours.mapped(), theirs == stored.end() ? "" : theirs->second, kind, name);
    if (cell.is_stale()) return cell;
    if (cell.result == Result::unknown)
      worst = cell.detail == kOpaque ? cannot_compare("a field of the hash is serialized or compressed") : cell;
  }
  return cached.empty() ? worst : difference(std::string(cached.begin()->first), cached.begin()->second, "(missing)");
}

Comparison compare_absence(const Truth& truth) {
  if (has_too_many_rows(truth)) return cannot_compare(kManyRows);
  const rules::Format format = string_format(truth);
  const bool is_hash = truth.rule.format == rules::Format::hash;
  if (!value_as(is_hash ? rules::Format::hash : format, truth)) return {};
  return {Result::row_exists, {}, {}, excerpt(value_as(format, truth).value_or(""), 0)};
}

}  // namespace freshet::audit
