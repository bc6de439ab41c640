#pragma once

#include <string>

#include "mysql/replication/binlog/context.h"
#include "mysql/replication/binlog/event.h"

namespace freshet::mysql::binlog {

/// A statement that was logged as text.
struct Query {
  std::string schema;  ///< The session's default.
  std::string text;    ///< In UTF-8 if it is `legible`.
  bool legible = true;
  bool backslash_escapes = true;

  /// From a `query`, a `compressed_query` of at most `most` bytes, or an `execute_load`. Throws FormatError.
  static Query parse(const Event& event, Context& context, std::size_t most);
};

/// An XA transaction's id as the log's statements spell it: "X'6162',X'',1".
std::string xid_text(std::uint64_t format, std::string_view transaction, std::string_view branch);

}  // namespace freshet::mysql::binlog
