#include "postgres/setup/ddl_trigger.h"

#include <fmt/core.h>

#include "postgres/client/syntax.h"
#include "postgres/setup/ddl_trigger.sql.h"

namespace freshet::postgres {
namespace {

std::string trigger_source(const std::string& name) {
  return "\n" + fmt::format(fmt::runtime(embedded::ddl_trigger_sql), fmt::arg("name", literal(name)));
}

std::string trigger_schema(const std::string& name) {
  return identifier(name + "_ddl");
}

std::string trigger_function(const std::string& name) {
  return trigger_schema(name) + ".announce()";
}

}  // namespace

bool has_current_ddl_trigger(const Catalog& catalog, const std::string& name) {
  return catalog.trigger == trigger_source(name);
}

SetupStep create_ddl_trigger(const std::string& name) {
  // The function runs with its maker's rights, so it must not land in a schema that someone else prepared.
  SetupStep step = drop_ddl_trigger(name);
  step.summary = "create the DDL trigger";
  step.statements.push_back("CREATE SCHEMA " + trigger_schema(name));
  step.statements.push_back(
      fmt::format("CREATE FUNCTION {} RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER\n"
                  "SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s' SET jit = off AS $freshet${}$freshet$",
                  trigger_function(name), trigger_source(name)));
  for (const auto& [suffix, event] : {std::pair("_ddl_end", "ddl_command_end"), std::pair("_ddl_drop", "sql_drop")}) {
    const std::string trigger = identifier(name + suffix);
    step.statements.push_back(
        fmt::format("CREATE EVENT TRIGGER {} ON {} EXECUTE FUNCTION {}", trigger, event, trigger_function(name)));
    step.statements.push_back(fmt::format("ALTER EVENT TRIGGER {} ENABLE ALWAYS", trigger));
  }
  return step;
}

SetupStep drop_ddl_trigger(const std::string& name) {
  return {.summary = "drop the DDL trigger",
          .statements = {"DROP EVENT TRIGGER IF EXISTS " + identifier(name + "_ddl_end"),
                         "DROP EVENT TRIGGER IF EXISTS " + identifier(name + "_ddl_drop"),
                         "DROP FUNCTION IF EXISTS " + trigger_function(name),
                         "DROP SCHEMA IF EXISTS " + trigger_schema(name)}};
}

bool has_ddl_trigger_parts(Connection& connection, const std::string& name) {
  return connection
      .query(
          "select exists (select from pg_proc f join pg_namespace n on n.oid = f.pronamespace"
          " where n.nspname = $1 and f.proname = 'announce')",
          {name + "_ddl"})
      .flag(0, 0);
}

}  // namespace freshet::postgres
