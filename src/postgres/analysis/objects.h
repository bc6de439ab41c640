#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "postgres/client/connection.h"

namespace freshet::postgres {

/// Whether `id` is one of PostgreSQL's own objects, which never change.
inline bool is_built_in(Oid id) {
  return id < 16384;
}

inline constexpr Oid kDefaultCollation = 100;

/// Something in the catalog on which the meaning of a query can depend.
struct ObjectKey {
  enum class Kind : char { name = 'w', relation = 'r', function = 'f', operation = 'o', type = 't' };

  Kind kind = Kind::name;
  Oid id = 0;
  std::string name;  ///< Stands for all that has this name, and for there being nothing else.

  auto operator<=>(const ObjectKey&) const = default;
};

using ObjectKeys = std::set<ObjectKey>;

struct RelationInfo {
  struct Column {
    int number = 0;
    std::string name;
    Oid type = 0;
    Oid collation = 0;
    std::string collation_name;  ///< Empty for none, and for the default.
    std::string version;
    bool readable = false;
  };
  struct Index {
    Oid of = 0;
    bool unique = false;
    std::string expressions;                        ///< As a parse tree.
    std::vector<std::optional<std::string>> terms;  ///< See objects.sql.
  };

  Oid id = 0;
  std::string schema;
  std::string name;
  std::string sql_name;
  bool visible = false;  ///< By its name alone.
  char kind = 'r';
  bool permanent = true;
  bool large = false;
  bool has_children = false;
  std::vector<Oid> bulk;  ///< Of itself and all below it, those that hold many rows.
  bool secured = false;   ///< It has row security.
  bool filtered = false;  ///< Row security applies to this role.
  std::string version;
  std::vector<Oid> policies;
  std::vector<Column> columns;
  std::vector<Index> indexes;  ///< Its own, and those of `bulk`.
};

struct FunctionInfo {
  Oid id = 0;
  std::string schema;
  std::string name;
  std::string language;
  char volatility = 'v';
  bool strict = false;
  bool returns_set = false;
  bool definer = false;
  std::string version;
  std::optional<std::string> search_path;
  std::vector<Oid> types;          ///< Of its arguments.
  std::vector<std::string> names;  ///< The same; it may have none.
  std::string defaults;            ///< As a parse tree.
  bool parsed_body = false;        ///< It was written with RETURN or BEGIN ATOMIC, and `body` is empty.
  std::string body;
  std::vector<Oid> parts;  ///< Of an aggregate: the functions that it is made of.
};

struct OperatorInfo {
  std::string name;
  Oid left = 0;
  Oid right = 0;
  bool equality = false;  ///< It is what `=` means for its types, and what they are grouped and indexed by.
};

struct Objects {
  std::string session;  ///< Changes with anything that can bear on any query.
  std::string role;
  std::vector<std::string> path;
  std::set<Oid> folding_collations;
  std::map<std::string, std::vector<ObjectKey>> named;
  std::map<Oid, RelationInfo> relations;
  std::map<Oid, FunctionInfo> functions;
  std::map<Oid, OperatorInfo> operators;
  std::map<ObjectKey, std::string> stamps;  ///< Each changes with the description of its object.
};

/// As JSON text, which stays the same for as long as they do. It leaves out the keys of types.
std::string fetch_objects(Connection& connection, const ObjectKeys& keys);

/// Throws FormatError.
Objects parse_objects(const std::string& text);

}  // namespace freshet::postgres
