#include <array>
#include <nlohmann/json.hpp>

#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "config/flag.h"
#include "config/one_rule.h"
#include "drivers/drivers.h"
#include "explain/explain.h"
#include "rules/mapping/binding.h"
#include "rules/mapping/outline.h"

namespace freshet::cli {
namespace {

std::string_view verdict_of(const rules::DependencyOutline& outline) {
  constexpr std::array<std::string_view, 3> kVerdicts{"exact", "wide", "uncacheable"};
  return kVerdicts.at(static_cast<std::size_t>(outline.verdict));
}

rules::Rule rule_around(const std::string& text, db::Dialect dialect) {
  const db::SqlTemplate sql = config::read_flag("--sql", [&] { return db::SqlTemplate(text, dialect); });
  std::string key = "key";
  for (const std::string& name : sql.parameters()) key += ":{" + name + "}";
  return {.name = key,
          .key = config::read_flag("--sql", [&] { return rules::KeyTemplate(key); }),
          .load = sql,
          .where = "--sql"};
}

void print_entry(const rules::EntryOutline& entry) {
  print_line("");
  print_line("{}{}", entry.table, entry.derived ? "" : " (from `on`)");
  print_line("  on     an insert, a delete, or {}", rules::describe_updates(entry.columns));
  print_line("  drops  {}", entry.drops);
  if (!entry.via.empty()) print_line("  via    {}", entry.via);
  if (!entry.why_wide.empty()) print_line("  wide   since {}", entry.why_wide);
  if (!entry.wanted_index.empty()) print_line("  needs  {}", entry.wanted_index);
}

void print_outline(const rules::Rule& rule, const rules::DependencyOutline& outline) {
  print_line("{} is {}{}", rule.name, verdict_of(outline), outline.problem.empty() ? "." : ": " + outline.problem);
  for (const std::string& name : outline.open)
    print_line("No column picks out {{{}}}, so keys that differ only in it go together.", name);
  if (!outline.objects.empty()) print_line("It is purged if one of these changes: {}.", join(outline.objects, ", "));
  for (const rules::EntryOutline& entry : outline.entries) print_entry(entry);
  if (!outline.warnings.empty()) print_line("");
  for (const std::string& warning : outline.warnings) print_line("warning: {}", warning);
}

void print_outline_as_json(const rules::Rule& rule, const rules::DependencyOutline& outline) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json entries = Json::array();
  for (const rules::EntryOutline& entry : outline.entries) {
    entries.push_back({{"table", entry.table},
                       {"derived", entry.derived},
                       {"columns", entry.columns ? Json(*entry.columns) : Json()},
                       {"drops", entry.drops},
                       {"via", or_null(entry.via)},
                       {"why_wide", or_null(entry.why_wide)},
                       {"index", or_null(entry.wanted_index)}});
  }
  const Json all{{"rule", rule.name},
                 {"key", rule.key.text()},
                 {"verdict", verdict_of(outline)},
                 {"problem", or_null(outline.problem)},
                 {"open", outline.open},
                 {"objects", outline.objects},
                 {"on", entries},
                 {"warnings", outline.warnings}};
  print_text(all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

ExitStatus print_explanation(const config::Config& config, const std::string& key, bool json) {
  using enum explain::Verdict;
  explain::Explanation explanation;
  try {
    explanation = explain::explain(config, key);
  } catch (const Error& error) {
    // Status 1 says that the key is wrong.
    throw ConfigError(error.what());
  }
  print_text(json ? as_json(explanation) : as_text(explanation));
  if (explanation.verdict == unknown) return ExitStatus::unusable;
  return explanation.verdict == stale || explanation.verdict == no_rule ? ExitStatus::finding : ExitStatus::fine;
}

}  // namespace

ExitStatus explain_command(const config::Config& config, const ExplainOptions& options) {
  if (options.key) return print_explanation(config, *options.key, options.json);
  if (options.rule.empty() && options.sql.empty())
    throw ConfigError("say what to explain: a KEY, --rule NAME, or --sql TEXT.");
  config::Config chosen = config;
  chosen.rules = {options.sql.empty() ? config::find_rule(config.rules, options.rule)
                                      : rule_around(options.sql, db::dialect_of(config.source_url))};
  const rules::DependencyOutline outline =
      outline_dependencies(chosen.rules, *drivers::open_source(chosen)->fitting_schema(), 0);
  options.json ? print_outline_as_json(chosen.rules.front(), outline) : print_outline(chosen.rules.front(), outline);
  return outline.problem.empty() ? ExitStatus::fine : ExitStatus::finding;
}

}  // namespace freshet::cli
