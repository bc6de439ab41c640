#include "derive/derive.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "derive/entries.h"
#include "derive/lookup.h"
#include "derive/path_finder.h"
#include "derive/shapes.h"
#include "derive/spellings.h"
#include "model/record.h"
#include "model/schema.h"

namespace freshet::derive {
namespace {

using Analyses = std::span<const std::shared_ptr<const Analysis>>;

/// The one domain by which a placeholder is to be bound. A key that only fits one of two types can still equal a value
/// of the other, as "07" equals 7 on MySQL, so only a type that prints anything can stand for both.
std::string choose_domain(const std::map<std::string, const Type*>& types) {
  for (const auto& [domain, type] : types) {
    if (types.size() == 1 || type->shape == model::kAnything) return domain;
  }
  return {};
}

class Deriver {
 public:
  Deriver(const rules::Rule& rule, Analyses analyses, const Context& context)
      : rule_(rule), queries_(rule.queries()), analyses_(analyses), context_(context) {
    reads_.reserve(analyses.size());
    for (const auto& analysis : analyses) {
      for (const auto& [id, table] : reads_.emplace_back(*analysis).tables()) tables_[table->name] = table;
    }
  }

  db::Derivation run() && {
    result_.settings.search_path = context_.search_path;
    rule_.shape ? find_problem_of_shape() : find_problem();
    const auto is_unread = [](const auto& analysis) { return analysis->selects.empty(); };
    if (std::ranges::any_of(analyses_, is_unread) || (rule_.shape && !result_.problem.empty())) {
      result_.on = rule_.on;
      return std::move(result_);
    }
    std::vector<Path> paths = paths_in_one_domain();
    if (rule_.shape) {
      drop_unfoldable_values(paths);
    } else {
      result_.spellings = anchor_spellings(paths, rule_.key.placeholders(), context_.dialect);
    }
    describe_placeholders(paths);
    for (Path& path : paths) cut_slow_hops(path, context_.dialect);
    merge_with_rule(entries_of(paths, rule_, context_.dialect), rule_, tables_, context_, result_);
    note_meaning();
    for (db::Dependency& entry : result_.on) explain_width(entry);
    for (const std::string& item : rule_.ignore) check_ignored(item);
    return std::move(result_);
  }

 private:
  void find_problem_of_shape() {
    const Analysis& analysis = *analyses_.front();
    result_.problem = shape_problem(rule_, analysis, tables_, context_);
    result_.blocked = analysis.blocked;
    result_.broken = !analysis.error.empty();
  }

  void find_problem() {
    const auto note = [this](std::size_t query, const std::string& cause) {
      if (result_.problem.empty()) result_.problem = fmt::format("`{}` {}", queries_[query].setting, cause);
    };
    for (std::size_t query = 0; query < analyses_.size(); ++query) {
      const Analysis& analysis = *analyses_[query];
      result_.blocked = result_.blocked || analysis.blocked;
      if (analysis.blocked && analysis.selects.empty()) {
        note(query, "cannot be read while another transaction has locked one of its tables. That will be tried again.");
      } else if (!analysis.error.empty()) {
        note(query, fmt::format("does not run: {}. Correct the query.", analysis.error));
        result_.broken = true;
      }
    }
    for (std::size_t query = 0; query < analyses_.size(); ++query) {
      const Analysis& analysis = *analyses_[query];
      if (!analysis.unbounded.empty()) note(query, "cannot be followed: " + analysis.unbounded);
      for (const auto& reference : reads_[query].tables()) {
        const Table* table = reference.second;
        const auto is_it = [table](const std::string& item) { return names(item, *table); };
        if (table->unlogged.empty() || std::ranges::any_of(rule_.ignore, is_it)) continue;
        note(query, fmt::format("cannot be followed: {}. {}; or add {} to `ignore`, and rely on `ttl`.",
                                table->unlogged, table->remedy, quoted(table->schema + "." + table->bare_name)));
      }
      if (analysis.clock.empty() || rule_.sets_ttl) continue;
      note(query,
           fmt::format("has {}, so its result changes although no row does. Set `ttl` to the age that its values "
                       "may reach.",
                       analysis.clock));
    }
  }

  std::vector<Path> paths_for(const std::vector<KeyParameter>& parameters) const {
    std::vector<Path> paths;
    for (std::size_t query = 0; query < analyses_.size(); ++query)
      std::ranges::move(find_paths(*analyses_[query], reads_[query], parameters), std::back_inserter(paths));
    return paths;
  }

  std::vector<Path> paths_in_one_domain() const {
    std::vector<KeyParameter> parameters;
    parameters.reserve(rule_.key.placeholders().size());
    for (const std::string& name : rule_.key.placeholders()) parameters.push_back({name});
    std::vector<Path> paths = paths_for(parameters);
    bool conflict = false;
    for (std::size_t place = 0; place < parameters.size(); ++place) {
      std::map<std::string, const Type*> types;
      for (const Path& path : paths) {
        if (path.values[place]) types[path.types[place]->domain] = path.types[place];
      }
      parameters[place].domain = choose_domain(types);
      conflict = conflict || types.size() > 1;
    }
    return conflict ? paths_for(parameters) : paths;
  }

  void describe_placeholders(const std::vector<Path>& paths) {
    for (const std::string& name : rule_.key.placeholders()) {
      const std::size_t place = result_.placeholders.size();
      db::Placeholder& placeholder = result_.placeholders.emplace_back();
      std::set<std::string> shapes;
      bool is_number = true;
      for (std::size_t query = 0; query < analyses_.size(); ++query) {
        if (std::ranges::count(queries_[query].sql->parameters(), name) == 0) continue;
        const auto found = analyses_[query]->parameter_shapes.find(name);
        const std::string_view shape =
            found == analyses_[query]->parameter_shapes.end() ? model::kAnything : std::string_view(found->second);
        shapes.emplace(shape);
        if (queries_[query].setting != "reads" && shape != model::kIntegerShape) is_number = false;
      }
      placeholder = {.shape = shapes.size() == 1 ? *shapes.begin() : std::string(model::kAnything),
                     .used = !shapes.empty()};
      const auto binds =
          std::ranges::find_if(paths, [place](const Path& path) { return path.values[place].has_value(); });
      if (binds != paths.end())
        placeholder = {binds->types[place]->shape, true, binds->types[place]->folds, true,
                       folding_of(*binds->types[place])};
      placeholder.is_number = placeholder.used && is_number;
    }
  }

  void note_meaning() {
    std::string text;
    for (std::size_t query = 0; query < analyses_.size(); ++query) {
      for (const auto& [name, version] : analyses_[query]->objects) {
        model::append_record(text, {"object", name, version});
        result_.objects.insert(name);
      }
      model::append_record(text, {"outline", analyses_[query]->outline});
      result_.settings.sql_mode = analyses_[query]->sql_mode;
      result_.settings.may_be_hidden = result_.settings.may_be_hidden || analyses_[query]->may_be_hidden;
      result_.transients.insert(analyses_[query]->transients.begin(), analyses_[query]->transients.end());
      for (const auto& [id, table] : reads_[query].tables()) {
        model::append_record(text, {"table", table->name, table->version});
        for (const std::size_t column : reads_[query].columns(id))
          model::append_record(text, {"column", table->columns[column].name, table->columns[column].version});
      }
    }
    for (const db::SpellingQuery& query : result_.spellings) model::append_record(text, {"spelled", query.sql.text()});
    for (const db::Placeholder& placeholder : result_.placeholders)
      model::append_record(text, {"shape", placeholder.shape});
    // The definition's digest lacks it, where it only serves the audit.
    if (rule_.audit_load) model::append_record(text, {"audit_load", rule_.audit_load->text()});
    result_.meaning = digest(text);
    result_.extends = result_.extends || !result_.objects.empty();
  }

  void explain_width(db::Dependency& entry) {
    bool is_wide = false;
    for (std::size_t place = 0; place < entry.bindings.size(); ++place) {
      const db::Placeholder& placeholder = result_.placeholders[place];
      const bool is_open = entry.bindings[place].from == db::Binding::From::nowhere;
      is_wide = is_wide || (is_open && placeholder.bound);
    }
    const auto is_bound = [](const db::Binding& binding) { return binding.from != db::Binding::From::nowhere; };
    if (!is_wide && (entry.bindings.empty() || std::ranges::any_of(entry.bindings, is_bound))) {
      entry.why_wide.clear();
      entry.wanted_index.clear();
    }
    if (entry.wanted_index.empty()) return;
    std::string warning = fmt::format("{}: a change to {} drops more keys of {} than it must, since {}. Run: {}",
                                      rule_.where, entry.table, quoted(rule_.name), entry.why_wide, entry.wanted_index);
    if (std::ranges::count(result_.warnings, warning) == 0) result_.warnings.push_back(std::move(warning));
  }

  void check_ignored(const std::string& item) {
    std::vector<std::string> known;
    for (const auto& [name, table] : tables_) {
      if (names(item, *table)) return;
      known.push_back(table->bare_name);
      for (const Column& column : table->columns) {
        if (names(item, *table, column.name)) return;
        known.push_back(table->bare_name + "." + column.name);
      }
    }
    const std::string hint = did_you_mean(item, known);
    result_.warnings.push_back(fmt::format("{}: `ignore` has {}, which is no table or column that the SQL reads.{}",
                                           rule_.where, quoted(item), hint.empty() ? " Remove it." : hint));
  }

  const rules::Rule& rule_;
  std::vector<rules::RuleQuery> queries_;
  Analyses analyses_;
  const Context& context_;
  std::vector<Reads> reads_;
  TablesRead tables_;
  db::Derivation result_;
};

}  // namespace

db::Derivation derive(const rules::Rule& rule, Analyses analyses, const Context& context) {
  return Deriver(rule, analyses, context).run();
}

const std::vector<std::string>* declared_tables(const rules::Functions& functions, std::string_view schema,
                                                std::string_view name) {
  for (const auto& [declared, tables] : functions) {
    const std::string upper = upper_case(declared);
    if (upper == upper_case(name) || upper == upper_case(fmt::format("{}.{}", schema, name))) return &tables;
  }
  return nullptr;
}

std::string undeclared_function(std::string_view name, std::string_view why) {
  return fmt::format(
      R"(it calls {}(), which {}. Name the tables that the function reads, as in functions = {{ {} = ["price"] }}, or )"
      "give an empty list.",
      one_line(name), why, quoted(name));
}

}  // namespace freshet::derive
