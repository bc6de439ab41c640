#include "gateway/writes/omissions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/fields.h"
#include "redis/store/commands.h"
#include "rules/formats/formats.h"

namespace freshet::gateway {
namespace {

/// The result refers to `hash`.
std::vector<std::string_view> field_names(const model::Value& hash) {
  std::vector<std::string_view> names;
  if (!hash) return names;
  for (const auto& [name, value] : model::unpack_fields(*hash)) names.push_back(name);
  return names;
}

}  // namespace

bool omits_fields(const rules::Rule& rule, const redis::Request& request) {
  if (!cache::is_hash(rule)) return false;
  std::vector<std::string_view> given;
  for (std::size_t at = 2; at < request.size(); at += 2) given.emplace_back(request[at]);
  return !rules::omitted_fields(rule, given).empty();
}

void Omissions::require_null(std::span<const cache::RoutedWrite> writes, Instant deadline) {
  for (const cache::RoutedWrite& each : writes) {
    if (!each.write.value || !cache::is_hash(each.route->rule())) continue;
    const std::vector<std::string> omitted = rules::omitted_fields(each.route->rule(), field_names(each.write.value));
    if (!omitted.empty()) require_null(each, omitted, deadline);
  }
}

void Omissions::require_null(const cache::RoutedWrite& each, const std::vector<std::string>& omitted,
                             Instant deadline) {
  const rules::Rule& rule = each.route->rule();
  // A misspelled field is better named than the one that it leaves out.
  statement_for(*each.route, each.write);
  // A write leaves the backlog only once SQL has it, so the backlog is read first.
  const std::optional<model::Value> pending = rule.writes_behind() ? pending_write(each.write.key) : std::nullopt;
  const db::Loaded loaded = cache_.load_rows(*each.route, each.write.key, deadline);
  const model::Value hash = pending ? *pending : value_of_rows(rule, loaded.columns, loaded.runs.front());
  const std::vector<std::string_view> present = field_names(hash);
  // `write` may match a row that `load` leaves out, and whose columns are unknown.
  const bool is_known = pending || !loaded.runs.front().empty();
  for (const std::string& name : omitted) {
    const bool is_loaded = std::ranges::find(loaded.columns, name, &db::LoadedColumn::name) != loaded.columns.end();
    if (is_known && is_loaded && std::ranges::find(present, name) == present.end()) continue;
    throw model::Refused(
        fmt::format("the value has no field {}, which `write` uses. HSET writes the whole row, so give every field "
                    "that is not NULL, or all of them if `load` finds no row.",
                    quoted(name)));
  }
}

std::optional<model::Value> Omissions::pending_write(std::string_view key) {
  redis::Pipeline pipeline;
  backlog_.add_overlays(pipeline, {&key, 1});
  return redis::BacklogKeys::read_overlay(redis::element(client_.run(pipeline).front(), 0));
}

}  // namespace freshet::gateway
