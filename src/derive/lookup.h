#pragma once

#include <string>

#include "db/derivation.h"
#include "derive/path.h"

namespace freshet::derive {

/// A column of `table` as Index::terms has it.
std::string index_term(const Table& table, const Value& value, db::Dialect dialect);

/// Takes from `path` the hops that would hurt the primary or cannot be made, and the values that only they give.
void cut_slow_hops(Path& path, db::Dialect dialect);

/// The entry that follows `path`, with a `via` where the changed row does not have the values. Its `columns` are all
/// that the path watches.
db::Dependency dependency_of(const Path& path, db::Dialect dialect);

}  // namespace freshet::derive
