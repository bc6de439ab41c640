#pragma once

#include <vector>

#include "db/source.h"
#include "postgres/client/connection.h"

namespace freshet::postgres {

using db::TableOutline;

/// The application's tables that can be followed, without their partitions.
std::vector<TableOutline> list_tables(Connection& connection);

}  // namespace freshet::postgres
