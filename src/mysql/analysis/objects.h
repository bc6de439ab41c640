#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "derive/query.h"
#include "mysql/schema/definition.h"

namespace freshet::mysql::analysis {

struct ObjectName {
  enum class Kind : std::uint8_t {
    definition,  ///< Of a table, with nothing that only a query needs.
    relation,    ///< A table or a view.
    function,
    procedure,
    sql_mode,  ///< That of new sessions. It has no name.
  };

  Kind kind = Kind::relation;
  TableName name;  ///< As Naming::normal() gives it. A routine's own is in lower case.

  /// For derive::Analysis::objects.
  std::string text() const;

  auto operator<=>(const ObjectName&) const = default;
};

/// What the server has under a name, which may be nothing.
struct Object {
  TableDefinition definition;                  ///< Of a routine, it has only the name.
  std::shared_ptr<const derive::Table> table;  ///< Of a relation that is a table. It follows from the rest.
  bool large = false;
  bool is_routine = false;
  std::string text;  ///< The statement that makes a view or a routine. Empty if the account may not see it.
  std::string sql_mode;

  bool operator==(const Object& other) const {
    return definition == other.definition && large == other.large && is_routine == other.is_routine &&
           text == other.text && sql_mode == other.sql_mode;
  }
};

class Objects {
 public:
  virtual ~Objects() = default;

  /// Valid for as long as this is. It may throw as Connection does.
  virtual const Object& find(const ObjectName& name) = 0;
};

/// Whether the server keeps the schema for itself, so that what it shows changes with no row in the binlog.
bool is_system_schema(std::string_view schema);

/// A clause, for a table whose engine changes rows with nothing in the log; otherwise empty.
std::string why_rows_are_elsewhere(const TableDefinition& table);

/// Of a table, or of anything in a system schema.
derive::Table table_of(const TableDefinition& definition, const Naming& naming, bool large);

}  // namespace freshet::mysql::analysis
