#include "derive/shapes.h"

#include <algorithm>

#include "base/text.h"

namespace freshet::derive {

std::string shape_problem(const rules::Rule& rule, const Analysis& analysis, const TablesRead& tables,
                          const Context& context) {
  if (analysis.blocked && analysis.selects.empty())
    return "it cannot be read while another transaction has locked one of its tables. That will be tried again.";
  if (!analysis.error.empty()) return fmt::format("the database does not take it from Freshet: {}.", analysis.error);
  if (!analysis.unbounded.empty()) return analysis.unbounded;
  if (analysis.objects.contains(std::string(kSessionsRole)))
    return "it reads the session's role or schema. Pass that in as an argument.";
  if (!analysis.clock.empty()) {
    return fmt::format(
        "it has {}, so its result changes although no row does. Pass the time or the number in as an argument.",
        analysis.clock);
  }
  for (const auto& named : tables) {
    const Table& table = *named.second;
    const std::string name = quoted(table.schema + "." + table.bare_name);
    if (table.secured) return fmt::format("{} has row security, so its rows depend on the session.", name);
    if (std::ranges::any_of(rule.ignore, [&](const std::string& item) { return names(item, table); })) continue;
    if (!table.unlogged.empty())
      return fmt::format("{}. {}; or add {} to `ignore` under [memo].", table.unlogged, table.remedy, name);
    if (!rule.shape.value().settings->covers(table.schema, table.bare_name, table.schema == context.default_schema))
      return fmt::format("it reads {}, which is not in `tables` under [memo]. Add it, and run `freshet setup`.", name);
  }
  return {};
}

model::Folding folding_of(const Type& type) {
  if (type.shape == model::kIntegerShape) return model::Folding::numeral;
  return type.folds ? type.folding : model::Folding::none;
}

void drop_unfoldable_values(std::vector<Path>& paths) {
  for (Path& path : paths) {
    for (std::size_t place = 0; place < path.values.size(); ++place) {
      if (path.values[place] && folding_of(*path.types[place]) == model::Folding::unknown) path.values[place].reset();
    }
  }
}

}  // namespace freshet::derive
