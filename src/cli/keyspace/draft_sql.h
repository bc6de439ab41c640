#pragma once

#include <optional>
#include <string>
#include <vector>

#include "db/source.h"
#include "db/sql_template.h"

namespace freshet::cli {

/// The row whose columns `where` equal `parameters`. With no columns `shown`, it gives all.
std::string select_row(const db::TableOutline& table, const std::vector<std::string>& shown,
                       const std::vector<std::string>& where, const std::vector<std::string>& parameters,
                       db::Dialect dialect);

/// The rows of `listed` that foreign keys lead to from that row, directly or through one of `tables`. Nothing unless
/// there is just one shortest way.
std::optional<std::string> select_linked(const db::TableOutline& listed, const db::TableOutline& table,
                                         const std::vector<std::string>& where,
                                         const std::vector<std::string>& parameters,
                                         const std::vector<db::TableOutline>& tables, db::Dialect dialect);

}  // namespace freshet::cli
