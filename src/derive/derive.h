#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "db/derivation.h"
#include "derive/query.h"
#include "rules/rule.h"

namespace freshet::derive {

struct Context {
  db::Dialect dialect = db::Dialect::postgres;
  /// The Table::name of the table that an entry of `on` names; empty if there is none.
  std::function<std::string(const std::string&)> resolve;
  std::string search_path;  ///< See db::LoadSettings.
  std::string default_schema;
};

/// `analyses` has one for each of the rule's queries(). The result depends on nothing else.
db::Derivation derive(const rules::Rule& rule, std::span<const std::shared_ptr<const Analysis>> analyses,
                      const Context& context);

/// The tables that `functions` gives for one, which it names with or without `schema`, in any case. Null if it does
/// not.
const std::vector<std::string>* declared_tables(const rules::Functions& functions, std::string_view schema,
                                                std::string_view name);

/// An Analysis::unbounded for a function that cannot be looked into. `why` is a clause, such as "is in plpgsql".
std::string undeclared_function(std::string_view name, std::string_view why);

}  // namespace freshet::derive
