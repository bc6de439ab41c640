#pragma once

#include <string>
#include <vector>

#include "db/source.h"
#include "mysql/client/connection.h"

namespace freshet::mysql {

// The tables of the URL's database, but for Freshet's own.

std::vector<std::string> table_names(Connection& connection);
std::vector<db::TableOutline> list_tables(Connection& connection);

}  // namespace freshet::mysql
