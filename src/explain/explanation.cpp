#include "explain/explanation.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <array>

#include "base/columns.h"
#include "base/text.h"
#include "journal/key_text.h"
#include "rules/mapping/outline.h"

namespace freshet::explain {
namespace {

constexpr ColumnStyle kIndented{.indent = "  ", .widest = 60};

std::string time_text(std::int64_t time_ms) {
  return fmt::format("{:%F %T} UTC", fmt::gmtime(static_cast<std::time_t>(time_ms / 1000)));
}

std::string tables_text(const std::vector<TableBehind>& tables) {
  if (tables.empty()) return {};
  std::vector<Cells> rows;
  rows.reserve(tables.size());
  for (const auto& [table, columns, drops, why_wide] : tables) {
    std::string text = "an insert, a delete, or " + rules::describe_updates(columns);
    if (!drops.empty()) text += ": drops " + drops;
    if (!why_wide.empty()) text += ". Wide, since " + why_wide;
    rows.push_back({one_line(table), one_line(text)});
  }
  return "\nThe tables behind it:\n" + in_columns(rows, kIndented);
}

Cells change_cells(const journal::ChangeReport& change) {
  // MariaDB gives a commit's time in whole seconds.
  constexpr std::int64_t kPromptMs = 2000;
  std::string what = fmt::format("{} on {}", change.kind, change.table);
  if (change.via) what += ", by a lookup";
  if (change.is_pattern) what += fmt::format(", {} {}", change.cascade ? "a cascade to some of" : "all of", change.key);
  if (change.unnamed > 0) what += fmt::format(", perhaps: {} of its keys were too many to remember", change.unnamed);
  if (change.applied_ms > change.time_ms + kPromptMs) what += ", applied at " + time_text(change.applied_ms);
  if (change.due_ms != 0) what += ", held back until " + time_text(change.due_ms) + " at the latest";
  return {time_text(change.time_ms), "log position " + change.position, one_line(what)};
}

Cells purge_cells(const journal::PurgeReport& purge) {
  return {time_text(purge.time_ms),
          purge.state == "done"      ? purge.state
          : purge.state == "waiting" ? "waiting for a shard"
                                     : fmt::format("{} at {:.0f}%", purge.state, 100 * purge.progress),
          one_line(fmt::format("because {}{}", purge.reason,
                               purge.times > 1 ? fmt::format(" (begun {} times)", purge.times) : ""))};
}

template <class Item>
std::string list_text(std::string_view title, const std::vector<Item>& items, bool has_more,
                      Cells (*cells_of)(const Item&)) {
  if (items.empty()) return {};
  std::vector<Cells> rows;
  std::ranges::transform(items, std::back_inserter(rows), cells_of);
  return fmt::format("\n{}{}:\n{}", title, has_more ? fmt::format(" (the last {} of more)", items.size()) : "",
                     in_columns(rows, kIndented));
}

std::string history_text(const Explanation& explanation) {
  std::string failure = explanation.history_failure.empty() ? "" : '\n' + one_line(explanation.history_failure) + '\n';
  if (!explanation.history) return failure;
  const journal::History& history = *explanation.history;
  const std::string since = time_text(history.since_ms);
  const std::string reach = history.is_cut ? fmt::format("Changes before {} are forgotten.", since)
                                           : fmt::format("The leader's record begins at {}.", since);
  const bool is_certain = std::ranges::all_of(history.changes, &journal::ChangeReport::is_certain);
  std::string text = list_text(is_certain ? "The changes that dropped it" : "The changes that dropped it, or may have",
                               history.changes, history.more_changes, change_cells);
  if (failure.empty() && history.changes.empty()) {
    text += fmt::format("\n{} No row has changed it since then.\n", reach);
  } else if (failure.empty() && !history.more_changes) {
    text += reach + '\n';
  }
  return text + failure +
         list_text("The purges that covered it, if it was cached", history.purges, history.more_purges, purge_cells);
}

}  // namespace

std::string as_text(const Explanation& explanation) {
  std::vector<Cells> facts;
  facts.reserve(explanation.facts.size());
  for (const auto& [name, text] : explanation.facts) facts.push_back({name, one_line(text)});
  return fmt::format("{}: {}\n{}{}{}{}", quoted(explanation.key), one_line(explanation.summary),
                     facts.empty() ? "" : "\n", in_columns(facts, kIndented), tables_text(explanation.tables),
                     history_text(explanation));
}

std::string as_json(const Explanation& explanation) {
  using Json = nlohmann::ordered_json;
  constexpr auto kVerdicts = std::to_array({"right", "absent", "stale", "no_rule", "unknown", "function"});
  const auto text = [](const std::string& bytes) { return bytes.empty() ? Json() : Json(journal::printable(bytes)); };
  const auto maybe = [](const auto& value) { return value ? Json(nlohmann::json(*value)) : Json(); };
  Json facts = Json::array();
  for (const Fact& fact : explanation.facts) facts.push_back({{"name", fact.name}, {"text", one_line(fact.text)}});
  Json tables = Json::array();
  for (const auto& [table, columns, drops, why_wide] : explanation.tables) {
    tables.push_back(
        {{"table", text(table)}, {"columns", maybe(columns)}, {"drops", text(drops)}, {"why_wide", text(why_wide)}});
  }
  const Json all{{"key", journal::printable(explanation.key)},
                 {"time_ms", explanation.time_ms},
                 {"verdict", kVerdicts.at(static_cast<std::size_t>(explanation.verdict))},
                 {"summary", one_line(explanation.summary)},
                 {"rule", text(explanation.rule)},
                 {"function", text(explanation.function)},
                 {"nearest", text(explanation.nearest)},
                 {"cached", maybe(explanation.cached)},
                 {"ttl_ms", explanation.ttl ? Json(explanation.ttl->count()) : Json()},
                 {"vouched", maybe(explanation.vouched)},
                 {"facts", facts},
                 {"tables", tables},
                 {"history", maybe(explanation.history)},
                 {"history_failure", text(explanation.history_failure)}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace freshet::explain
