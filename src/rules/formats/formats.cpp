#include "rules/formats/formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "model/fields.h"
#include "rules/formats/json_fields.h"

namespace freshet::rules {
namespace {

using ColumnKind = db::LoadedColumn::Kind;

std::string bytes_of(const db::LoadedColumn& column, const std::string& printed) {
  return column.kind == ColumnKind::hex_bytes ? unhex(std::string_view(printed).substr(2)) : printed;
}

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Numbers keep the server's digits, which a double could not hold.
std::string json_of(const db::LoadedColumn& column, const std::optional<std::string>& printed) {
  if (!printed) return "null";
  if (column.kind == ColumnKind::boolean) return printed == "t" ? "true" : "false";
  if (column.kind == ColumnKind::bytes) return json_string("\\x" + hex(*printed));
  const bool bare =
      column.kind == ColumnKind::json || (column.kind == ColumnKind::number && nlohmann::json::accept(*printed));
  return bare ? *printed : json_string(*printed);
}

void append_json_row(std::string& text, const std::vector<db::LoadedColumn>& columns, const db::Values& row) {
  text += '{';
  for (std::size_t index = 0; index < columns.size(); ++index) {
    text.append(index == 0 ? "" : ",").append(json_string(columns[index].name)).append(":");
    text += json_of(columns[index], row[index]);
  }
  text += '}';
}

/// What a written value has by name.
std::map<std::string, db::Argument> fields_in(Format format, const std::string& value) {
  std::map<std::string, db::Argument> fields;
  try {
    if (format == Format::json) {
      fields = json_fields(value);
    } else if (format == Format::hash) {
      for (const auto& [name, bytes] : model::unpack_fields(value))
        fields[std::string(name)] = {std::string(bytes), true};
    }
  } catch (const FormatError& error) {
    throw model::Refused(error.what());
  }
  return fields;
}

bool is_among(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

/// Whether a field has the value that the key gives the placeholder of its name, in any form that a read gives it.
bool repeats_key(const Route& route, const db::Argument& field, const std::string& in_key) {
  if (!field.text) return false;
  if (field.json == "true" || field.json == "false") return in_key == *field.text || in_key == field.json.substr(0, 1);
  if (*field.text == in_key || (field.raw ? "\\x" + hex(*field.text) == in_key : *field.text == "\\x" + hex(in_key)))
    return true;
  return route.folds() && upper_case(*field.text) == upper_case(in_key);
}

/// A field that `write` does not use would be lost.
void require_used(const Route& route, const KeyValues& values, const std::map<std::string, db::Argument>& fields) {
  const Rule& rule = route.rule();
  const std::vector<std::string>& parameters = rule.write->parameters();
  if (rule.format != Format::hash && is_among(parameters, "value") && !is_among(rule.key.placeholders(), "value"))
    return;
  for (const auto& [name, field] : fields) {
    if (is_among(rule.key.placeholders(), name)) {
      if (repeats_key(route, field, route.value_of(name, values))) continue;
      throw model::Refused(fmt::format(
          "the field {} differs from the key, where it is {}. Leave the field out, or write to the other key.",
          quoted(name), quoted(route.value_of(name, values))));
    }
    if (is_among(parameters, name)) continue;
    throw model::Refused(
        fmt::format("`write` does not use the field {}, which would be lost. Leave it out, or add it to `write`.{}",
                    quoted(name), did_you_mean(name, parameters)));
  }
}

/// Whether the value that a read gives can lack a field because its column is NULL.
bool omits_nulls(const Rule& rule) {
  return rule.format == Format::hash && rule.load;
}

}  // namespace

model::Value value_of_rows(const Rule& rule, const std::vector<db::LoadedColumn>& columns, const db::LoadedRows& rows) {
  if (rows.empty()) return std::nullopt;
  if (rows.size() > 1 && rule.format != Format::json_array) {
    throw ConfigError(fmt::format(R"({}: `load` gave {}. Have it give one, or set format = "json-array".)", rule.where,
                                  counted(rows.size(), "row")));
  }
  const db::Values& first = rows.front();
  std::string value;
  switch (rule.format) {
    case Format::text:
      if (columns.size() != 1) {
        throw ConfigError(fmt::format(R"({}: `load` gave {}. Have it give one, or set format = "json".)", rule.where,
                                      counted(columns.size(), "column")));
      }
      return first[0] ? model::Value(bytes_of(columns[0], *first[0])) : std::nullopt;
    case Format::json:
      append_json_row(value, columns, first);
      break;
    case Format::json_array:
      for (const db::Values& row : rows) append_json_row(value.append(value.empty() ? "[" : ","), columns, row);
      value += ']';
      break;
    case Format::hash:
      for (std::size_t index = 0; index < columns.size(); ++index) {
        if (first[index]) model::append_field(value, columns[index].name, bytes_of(columns[index], *first[index]));
      }
      break;
  }
  return value.empty() ? std::nullopt : model::Value(std::move(value));
}

db::Write statement_for(const Route& route, const model::KeyWrite& write, WriteStage stage) {
  const Rule& rule = route.rule();
  const std::optional<db::SqlTemplate>& sql = write.value ? rule.write : rule.erase;
  if (!sql)
    throw model::Refused(fmt::format("the rule {} has no `{}`", quoted(rule.name), write.value ? "write" : "delete"));
  const KeyValues values = route.values(write.key);
  const std::vector<std::string>& placeholders = rule.key.placeholders();
  const auto fields = write.value ? fields_in(rule.format, *write.value) : std::map<std::string, db::Argument>();
  if (write.value && stage == WriteStage::offered) require_used(route, values, fields);
  db::Write statement{&*sql};
  for (const std::string& name : sql->parameters()) {
    if (is_among(placeholders, name)) {
      statement.arguments.push_back({route.value_of(name, values)});
    } else if (name == "value" && rule.format != Format::hash) {
      statement.arguments.push_back({write.value, true});
    } else if (const auto field = fields.find(name); field != fields.end()) {
      statement.arguments.push_back(field->second);
    } else if (omits_nulls(rule)) {
      statement.arguments.emplace_back();
    } else {
      throw model::Refused(fmt::format("the value has no field {}, which `write` uses", quoted(name)));
    }
  }
  return statement;
}

std::vector<std::string> omitted_fields(const Rule& rule, std::span<const std::string_view> given) {
  std::vector<std::string> omitted;
  if (!rule.write || !omits_nulls(rule)) return omitted;
  for (const std::string& name : rule.write->parameters()) {
    if (!is_among(rule.key.placeholders(), name) && std::ranges::find(given, name) == given.end())
      omitted.push_back(name);
  }
  return omitted;
}

}  // namespace freshet::rules
