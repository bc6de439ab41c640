#pragma once

#include <string>

#include "db/load_servers.h"
#include "postgres/schema/catalog.h"

namespace freshet::postgres {

/// A regular expression for all that `type` prints in a pinned session. It is anything for a type that is not known.
std::string type_shape(const Catalog& catalog, Oid type);

/// Changes whenever stored values of `type` may print differently, as after renaming an enum's label.
std::string type_version(const Catalog& catalog, Oid type);

/// See model::Column::folds.
bool type_folds(const Catalog& catalog, Oid type);

db::LoadedColumn::Kind kind_of_type(Oid type);

}  // namespace freshet::postgres
