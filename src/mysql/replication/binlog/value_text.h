#pragma once

#include <string>
#include <string_view>

#include "mysql/replication/binlog/context.h"
#include "mysql/replication/binlog/table_map.h"

namespace freshet::mysql::binlog {

/// Prints logged values as the text protocol does in a UTC, UTF-8 session.
class ValuePrinter {
 public:
  /// `context` must outlive this. `most` bounds a compressed value.
  ValuePrinter(Context& context, std::size_t most) : context_(context), most_(most) {}

  /// Returns false, with anything appended, for a value that it cannot print. Throws FormatError.
  bool append(const LoggedColumn& column, const ColumnType& type, std::string_view value, std::string& out) const;

 private:
  bool append_string(const LoggedColumn& column, std::string_view text, std::string& out) const;
  bool append_labels(const LoggedColumn& column, std::uint64_t number, std::string& out) const;

  Context& context_;
  std::size_t most_;
};

}  // namespace freshet::mysql::binlog
