#pragma once

#include <string>
#include <string_view>

namespace freshet::mysql::binlog {

/// Appends a document in MySQL's binary form as the server prints it. Returns false, with anything appended, if it
/// holds a date, a time or bytes, which only CAST puts there. Throws FormatError.
bool append_json(std::string_view value, std::string& out);

}  // namespace freshet::mysql::binlog
