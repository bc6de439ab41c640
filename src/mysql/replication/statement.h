#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "mysql/schema/table_name.h"

namespace freshet::mysql {

/// What a statement that was logged as text may have done. Where the text leaves doubt, it says too much.
struct Statement {
  bool understood = true;  ///< If not, it may have done anything.

  std::set<TableName> replaced;   ///< Their rows, or how those print, may have changed, with no trigger or cascade.
  std::set<TableName> redefined;  ///< Tables or views whose definitions may have changed. Has all of `replaced`.
  std::set<TableName> routines;   ///< Functions or procedures that it may have made, changed or dropped.
  std::set<std::string> dropped_schemas;
  bool truncates = false;
  bool removes_tables = false;  ///< The names in `replaced` may no longer mean the tables that they did.
  bool relinks = false;         ///< A foreign key may have been added to one of `redefined`, or renamed with it.

  bool defines = false;        ///< It makes, changes or drops some object.
  bool drops_program = false;  ///< That may be a trigger, a view or a routine that existed.

  std::set<TableName> written;  ///< Tables or views whose rows it inserts, updates or deletes.
  std::set<TableName> called;   ///< Names that may be those of stored functions.
  std::set<TableName> read;     ///< Tables or views, which may call functions too.
  bool updates = false;
  bool deletes = false;
  std::optional<std::set<std::string>> assigned;  ///< The columns that it updates, in lower case, if they are known.

  /// `schema` is that of the session that ran it.
  static Statement parse(std::string_view sql, std::string_view schema, bool backslash_escapes = true);
};

/// Everything in `sql` that could name a table or a routine. Throws FormatError.
std::set<TableName> names_in(std::string_view sql, std::string_view schema);

/// The names that a query has after FROM and JOIN. Throws FormatError.
std::set<TableName> tables_read_by(std::string_view sql, std::string_view schema);

}  // namespace freshet::mysql
