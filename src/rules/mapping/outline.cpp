#include "rules/mapping/outline.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "rules/mapping/binding.h"

namespace freshet::rules {
namespace {

enum class Naming : bool { columns, placeholders };

std::string keys_dropped(const Rules& rules, const db::Schema& schema, model::LookupId id, Naming naming) {
  std::string keys;
  for (const KeyTemplate::Part& part : rules[id.rule].key.parts()) {
    if (part.kind == KeyTemplate::Part::Kind::literal) {
      keys += part.text;
      continue;
    }
    const db::Binding binding = part.kind == KeyTemplate::Part::Kind::wildcard
                                    ? db::Binding()
                                    : binding_of(rules, schema, id, part.placeholder);
    if (binding.from == db::Binding::From::nowhere) {
      keys += '*';
    } else {
      keys += "{" + (naming == Naming::columns ? binding.column : rules[id.rule].key.placeholders()[part.placeholder]) +
              "}";
    }
  }
  return keys;
}

}  // namespace

// The calls of a shape also differ in their constants, which are no placeholders.
std::string why_wide(const Rule& rule, const db::Dependency& entry) {
  const auto is_unbound = [](const db::Binding& binding) { return binding.from == db::Binding::From::nowhere; };
  if (!entry.why_wide.empty() || !rule.shape || !std::ranges::all_of(entry.bindings, is_unbound)) return entry.why_wide;
  return "no equality picks the rows that the query reads from it";
}

std::string describe_updates(const std::optional<std::vector<std::string>>& columns) {
  if (!columns) return "any update";
  return columns->empty() ? "no update" : "an update of " + join(*columns, ", ");
}

DependencyOutline outline_dependencies(const Rules& rules, const db::Schema& schema, std::size_t rule) {
  DependencyOutline outline;
  const std::vector<db::Dependency>& entries = dependencies(rules, schema.derivations, rule);
  outline.entries.reserve(entries.size());
  for (const db::Dependency& entry : entries) {
    outline.entries.push_back(
        {.table = entry.table,
         .derived = entry.derived,
         .columns = entry.counts_every_update() ? std::nullopt : std::optional(entry.columns),
         .drops = keys_dropped(rules, schema, {rule, outline.entries.size()}, Naming::columns),
         .keys = keys_dropped(rules, schema, {rule, outline.entries.size()}, Naming::placeholders),
         .via = entry.via ? entry.via->text() : "",
         .why_wide = why_wide(rules[rule], entry),
         .wanted_index = entry.wanted_index});
    if (!entry.why_wide.empty()) outline.verdict = DependencyOutline::Verdict::wide;
  }
  std::ranges::sort(outline.entries, {},
                    [](const EntryOutline& entry) { return std::tie(entry.table, entry.via, entry.drops); });
  const std::vector<bool> open = open_placeholders(rules, schema, rule);
  for (std::size_t place = 0; place < open.size() && !entries.empty(); ++place) {
    if (open[place]) outline.open.push_back(rules[rule].key.placeholders()[place]);
  }
  if (const auto found = schema.derivations.find(rule); found != schema.derivations.end()) {
    outline.problem = found->second.problem;
    outline.objects.assign(found->second.objects.begin(), found->second.objects.end());
    outline.warnings = found->second.warnings;
  }
  if (!outline.problem.empty()) outline.verdict = DependencyOutline::Verdict::uncacheable;
  return outline;
}

}  // namespace freshet::rules
