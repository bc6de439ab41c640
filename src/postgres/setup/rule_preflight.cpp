#include "postgres/setup/rule_preflight.h"

#include <fmt/core.h>

#include "base/text.h"
#include "postgres/query/row_security.h"
#include "rules/mapping/binding.h"

namespace freshet::postgres {
namespace {

std::vector<std::string> all_table_names(Connection& connection) {
  const Result found = connection.query(
      "select relname, nspname, pg_table_is_visible(c.oid) from pg_class c join pg_namespace n on n.oid = relnamespace"
      " where relkind in ('r', 'p') and nspname !~ '^(pg_|information_schema$)'");
  std::vector<std::string> names;
  for (std::size_t row = 0; row < found.rows(); ++row) {
    if (found.flag(row, 2)) names.push_back(found.text(row, 0));
    names.push_back(found.text(row, 1) + "." + found.text(row, 0));
  }
  return names;
}

std::string hint_for_table(const std::string& table, const std::vector<std::string>& names) {
  const auto elsewhere =
      std::ranges::find_if(names, [&](const std::string& name) { return name.ends_with("." + table); });
  const std::string hint =
      elsewhere == names.end() ? did_you_mean(table, names) : fmt::format(" Did you mean {}?", quoted(*elsewhere));
  return hint.empty() ? " Create it, or correct the rule or the database in the URL." : hint;
}

struct RuleQuery {
  std::string where;
  std::string_view setting;
  std::string sql;
};

/// Preparing a statement locks the tables that it reads, through views too.
std::map<Oid, std::string> tables_read_by(Connection& connection, const RuleQuery& query) {
  std::map<Oid, std::string> tables;
  connection.execute("begin");
  try {
    if (query.setting != "via") connection.execute(kRowSecurityIfAsked);
    connection.query("prepare freshet_probe as " + query.sql);
    const Result locked = connection.query(
        "select c.oid, c.oid::regclass from pg_locks l join pg_class c on c.oid = l.relation"
        " where l.pid = pg_backend_pid() and c.relkind in ('r', 'p', 'm', 'f') and c.relnamespace <> "
        "'pg_catalog'::regnamespace");
    for (std::size_t row = 0; row < locked.rows(); ++row)
      tables[static_cast<Oid>(locked.number(row, 0))] = locked.text(row, 1);
  } catch (const SqlError& error) {
    connection.execute("rollback");
    throw_if_row_security(error);
    throw;
  }
  connection.execute("deallocate freshet_probe; rollback");
  return tables;
}

std::vector<RuleQuery> queries_of(const rules::Rule& rule, const Inspector& inspector, std::size_t index) {
  const Catalog& catalog = inspector.catalog();
  const auto numbered = [](std::size_t parameter) { return fmt::format("${}", parameter + 1); };
  std::vector<RuleQuery> queries;
  if (rule.load) queries.push_back({rule.where, "load", rule.load->render(numbered)});
  if (rule.audit_load) queries.push_back({rule.where, "audit_load", rule.audit_load->render(numbered)});
  for (std::size_t entry = 0; entry < inspector.dependencies(index).size(); ++entry) {
    const db::Dependency& dependency = inspector.dependencies(index)[entry];
    if (!dependency.via || dependency.derived || !inspector.schema()->lookups.at({index, entry}).problem.empty())
      continue;
    const auto& columns = catalog.relations.at(catalog.roots.at(dependency.table)).columns;
    queries.push_back(
        {dependency.where, "via", with_typed_parameters(*dependency.via, catalog, columns, numbered).value()});
  }
  return queries;
}

std::vector<std::string> find_missing_names(Connection& connection, Inspector& inspector) {
  connection.execute("set lock_timeout = '2s'; set statement_timeout = '25s'");
  inspector.refresh();
  const Catalog& catalog = inspector.catalog();
  std::optional<std::vector<std::string>> names;
  std::set<std::string> seen;
  std::vector<std::string> misfits;
  for (const rules::Rule& rule : inspector.rules()) {
    for (const db::Dependency& dependency : rule.on) {
      if (!seen.insert(dependency.table).second) continue;
      const auto root = catalog.roots.find(dependency.table);
      if (root == catalog.roots.end()) {
        if (!names) names = all_table_names(connection);
        misfits.push_back(fmt::format("{}: there is no table {} in {}.{}", dependency.where, quoted(dependency.table),
                                      connection.address(), hint_for_table(dependency.table, *names)));
      } else if (const std::string reason = never_logged(catalog.relations.at(root->second)); !reason.empty()) {
        misfits.push_back(
            fmt::format("{}: {}. Name ordinary, logged tables in `on`.", dependency.where, one_line(reason)));
      }
    }
  }
  for (std::string& problem : unbound_names(inspector.rules(), *inspector.schema()))
    misfits.push_back(std::move(problem));
  return misfits;
}

std::vector<std::string> find_filtered_loads(Connection& connection, const Inspector& inspector) {
  std::vector<std::string> problems;
  for (std::size_t index = 0; index < inspector.rules().size(); ++index) {
    for (const RuleQuery& query : queries_of(inspector.rules()[index], inspector, index)) {
      try {
        if (query.setting == "load") tables_read_by(connection, query);
      } catch (const db::RowSecurityError& error) {
        problems.push_back(fmt::format("{}: `load` does not run: {}.", query.where, error.what()));
      } catch (const SqlError&) {
        continue;  // Its derivation has that as a problem.
      }
    }
  }
  return problems;
}

}  // namespace

std::vector<std::string> find_misfits(Connection& connection, Inspector& inspector) {
  std::vector<std::string> missing = find_missing_names(connection, inspector);
  if (!missing.empty()) return missing;
  return find_filtered_loads(connection, inspector);
}

void require_fit(Connection& connection, Inspector& inspector) {
  const std::vector<std::string> misfits = find_missing_names(connection, inspector);
  if (!misfits.empty()) throw ConfigError(join(misfits, "\n"));
}

std::vector<std::string> find_unwatched_reads(Connection& connection, const Inspector& inspector) {
  std::vector<std::string> warnings;
  for (std::size_t index = 0; index < inspector.rules().size(); ++index) {
    const rules::Rule& rule = inspector.rules()[index];
    for (const RuleQuery& query : queries_of(rule, inspector, index)) {
      try {
        for (const auto& [id, name] : tables_read_by(connection, query)) {
          const auto holds_it = [&](const db::Dependency& dependency) {
            return inspector.schema()->tables.at(dependency.table).members.contains(id);
          };
          if (query.setting != "via" || std::ranges::any_of(inspector.dependencies(index), holds_it)) continue;
          warnings.push_back(
              fmt::format("{}: `{}` reads {}, whose changes do not invalidate {}. Add that table to `on`.", query.where,
                          query.setting, name, quoted(rule.name)));
        }
      } catch (const db::RowSecurityError& error) {
        warnings.push_back(fmt::format("{}: `{}` does not run: {}.", query.where, query.setting, error.what()));
      } catch (const SqlError& error) {
        if (query.setting != "via") continue;  // Its derivation has that as a problem.
        warnings.push_back(
            fmt::format("{}: `{}` does not run: {}. Correct the query.", query.where, query.setting, error.what()));
      }
    }
  }
  return warnings;
}

}  // namespace freshet::postgres
