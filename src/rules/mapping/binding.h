#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/schema.h"
#include "db/source.h"
#include "rules/rule.h"

namespace freshet::rules {

/// All the entries that are followed for a rule. A model::LookupId has a place among these.
const std::vector<db::Dependency>& dependencies(const Rules& rules, const db::Derivations& derivations,
                                                std::size_t rule);

inline const db::Dependency& dependency_of(const Rules& rules, const db::Schema& schema, model::LookupId id) {
  return dependencies(rules, schema.derivations, id.rule)[id.dependency];
}

/// What a rule's SQL says of the placeholder at `place`; null if it has none that could be read.
const db::Placeholder* derived_placeholder(const db::Derivations& derivations, std::size_t rule, std::size_t place);

/// Where the placeholder at `place` gets its value. For an entry that the user wrote, that is the result column of that
/// name, else the changed row's.
db::Binding binding_of(const Rules& rules, const db::Schema& schema, model::LookupId id, std::size_t place);

/// The result columns of an entry's `via`; none if it has no `via`, or that has never run.
const std::vector<model::Column>& via_columns(const db::Schema& schema, model::LookupId id);

/// Whether an entry has a `via` that has never run, so that nobody knows which placeholders it would give.
bool is_undescribed(const db::Schema& schema, model::LookupId id);

/// The columns of the changed row that an entry of `on` reads: for the key, for `via` and for `columns`.
std::set<std::string> columns_read(const Rules& rules, const db::Schema& schema, model::LookupId id);

/// The column that gives an entry of `on` the placeholder at `place`; null if there is none, or nobody knows.
const model::Column* placeholder_source(const Rules& rules, const db::Schema& schema, model::LookupId id,
                                        std::size_t place);

/// For each of a rule's placeholders, a regular expression for what any of its sources can print; nothing if none of
/// them can be found.
std::vector<std::optional<std::string>> placeholder_shapes(const Rules& rules, const db::Schema& schema,
                                                           std::size_t rule);

/// A message for each column that one rule names and its table lacks, and for each of its `via`s that does not run.
std::vector<std::string> unbound_names(const Rules& rules, const db::Schema& schema, std::size_t rule);

/// A message for each column that a rule names and its table lacks, for each `via` that does not run, and for each of
/// derivation_misfits().
/// Tables that do not exist, and queries that a lock blocks, are left to the caller.
std::vector<std::string> unbound_names(const Rules& rules, const db::Schema& schema);

/// For each of a rule's placeholders, whether no change drops its keys by their value of it.
std::vector<bool> open_placeholders(const Rules& rules, const db::Schema& schema, std::size_t rule);

/// Whether what was derived for a rule leaves some placeholder of some entry without a value.
bool drops_groups(const db::Schema& schema, std::size_t rule);

/// Why a rule's values must not be cached, with the fix; empty if they may be.
std::string why_uncached(const db::Schema& schema, std::size_t rule);

/// The message for a rule of which why_uncached() says `why`.
std::string uncached_problem(std::string_view rule, std::string_view why);

/// The message for a rule that is cached although it has unbound_names(), of which `why` is one.
std::string misfit_problem(std::string_view rule, std::string_view why);

/// A message for each rule whose SQL does not run, and that has nothing else to go by.
std::vector<std::string> derivation_misfits(const Rules& rules, const db::Schema& schema);

/// The rules that are not cached for what their SQL says, and those that drop more than they must.
db::Diagnosis derivation_diagnosis(const Rules& rules, const db::Schema& schema);

/// Throws Error if a lock kept a `via` query from being looked at, or the SQL of a rule that has no `on`.
void require_unblocked(const Rules& rules, const db::Schema& schema);

/// Changes whenever the rule's keys, or what they hold, may mean something else.
std::string definition_digest(const Rule& rule);

}  // namespace freshet::rules
