#pragma once

#include <string>
#include <string_view>

#include "mysql/replication/binlog/table_map.h"

namespace freshet::mysql::binlog {

/// Appends a date, a time, a DATETIME or a TIMESTAMP as the server prints it in a UTC session.
void append_temporal(const LoggedColumn& column, std::string_view value, std::string& out);

}  // namespace freshet::mysql::binlog
