#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "db/schema.h"
#include "rules/rule.h"

namespace freshet::rules {

// Where placeholders get their values: from the `via` query's result column of that name, else from the changed row.

/// The result columns of an entry's `via`; none if it has no `via`, or that has never run.
const std::vector<model::Column>& via_columns(const db::Schema& schema, model::LookupId id);

/// Whether an entry has a `via` that has never run, so that nobody knows which placeholders it would give.
bool is_undescribed(const db::Schema& schema, model::LookupId id);

/// The columns of the changed row that an entry of `on` reads: for the key, for `via` and for `columns`.
std::set<std::string> columns_read(const Rules& rules, const db::Schema& schema, model::LookupId id);

/// The column that gives an entry of `on` the placeholder `name`; null if there is none, or nobody knows.
const model::Column* placeholder_source(const Rules& rules, const db::Schema& schema, model::LookupId id,
                                        std::string_view name);

/// For each of a rule's placeholders, a regular expression for what any of its sources can print; nothing if none of
/// them can be found.
std::vector<std::optional<std::string>> placeholder_shapes(const Rules& rules, const db::Schema& schema,
                                                           std::size_t rule);

/// A message for each column that a rule names and its table lacks, and for each `via` that does not run.
/// Tables that do not exist, and queries that a lock blocks, are left to the caller.
std::vector<std::string> unbound_names(const Rules& rules, const db::Schema& schema);

/// Throws Error if a lock kept a `via` query from being looked at.
void require_unblocked(const Rules& rules, const db::Schema& schema);

/// Changes whenever the rule's keys, or what they hold, may mean something else.
std::string definition_digest(const Rule& rule);

}  // namespace freshet::rules
