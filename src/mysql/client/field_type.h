#pragma once

#include "mysql/client/connection.h"

struct st_mysql_field;

namespace freshet::mysql {

// What a column of a query's result holds, as far as the server's description of it tells.

ColumnType type_of_field(const st_mysql_field& field);
db::LoadedColumn::Kind kind_of_field(const st_mysql_field& field);

}  // namespace freshet::mysql
