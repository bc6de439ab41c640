#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "mysql/replication/binlog/table_map.h"

namespace freshet::mysql::binlog {

// Each appends a value as the server prints it, but for ZEROFILL. `value` is what LoggedColumn::take_value() gave.

void append_integer(const LoggedColumn& column, std::string_view value, std::string& out);
void append_decimal(const LoggedColumn& column, std::string_view value, std::string& out);

/// `scale` is the D of FLOAT(M, D) or DOUBLE(M, D).
void append_real(const LoggedColumn& column, std::string_view value, std::optional<unsigned> scale, std::string& out);

}  // namespace freshet::mysql::binlog
