#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/change.h"
#include "mysql/schema/column_type.h"
#include "mysql/schema/table_name.h"

namespace freshet::mysql::binlog {

/// The collation of bytes that are not text.
inline constexpr unsigned kBinaryCollation = 63;

struct WantedColumn {
  bool printed = false;    ///< If not, its values are only compared, and come as they are in the log.
  bool automatic = false;  ///< The server can change it although no statement assigns to it.
  ColumnType type;
};

/// What changes of one table should have.
struct WantedTable {
  std::shared_ptr<const model::Relation> relation;
  std::vector<WantedColumn> columns;   ///< One for each of the relation's.
  std::optional<std::size_t> row_end;  ///< Of those, the one that is set when a system-versioned row is deleted.
  /// The digits after the second, for each temporal column of the table that has any. An event does not say them for
  /// the format of MariaDB 5.3.
  std::map<std::string, unsigned> fraction_digits;
};

/// What the decoder has to ask, since the log does not say it.
class Context {
 public:
  virtual ~Context() = default;

  /// Null if the table's changes are of no interest.
  virtual std::shared_ptr<const WantedTable> wanted(const TableName& table) = 0;

  /// Appends `text` as a UTF-8 session would be sent it. Returns false, with anything appended, if it cannot.
  virtual bool append_text(unsigned collation, std::string_view text, std::string& out) = 0;
};

}  // namespace freshet::mysql::binlog
