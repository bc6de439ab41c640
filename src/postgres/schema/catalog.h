#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "postgres/client/connection.h"

namespace freshet::postgres {

struct CatalogType {
  std::string name;  ///< As a cast spells it, with no length.
  Oid base = 0;      ///< Of a domain.
  bool array = false;
  std::vector<std::string> labels;  ///< Of an enum.
  std::string fields;               ///< Of a composite.
  std::vector<Oid> parts;           ///< The types inside an array, a range or a composite.
};

struct CatalogColumn {
  enum class Generated { no, stored, on_read };

  std::string name;
  Oid type = 0;
  Generated generated = Generated::no;
  bool folding_collation = false;
};

/// An index that PostgreSQL can use as a replica identity.
struct CatalogKey {
  std::string name;
  std::set<std::string> columns;
};

/// How another publication, one that includes updates or deletes, covers a relation.
struct OtherPublication {
  bool column_list = false;
  bool generated = false;
};

struct CatalogRelation {
  Oid id = 0;
  std::string name;  ///< With its schema, quoted as SQL needs.
  char kind = 'r';   ///< pg_class.relkind
  bool permanent = true;
  bool owned = false;  ///< By the connected role.
  std::string owner;
  char identity = 'd';  ///< pg_class.relreplident
  Oid partition_of = 0;
  std::vector<Oid> children;
  std::vector<CatalogColumn> columns;
  std::string version;
  std::string frame;  ///< As `version`, but for the columns.
  std::optional<CatalogKey> primary_key;
  std::optional<CatalogKey> chosen_key;  ///< By REPLICA IDENTITY USING INDEX.
  std::string entry;                     ///< The version of its own entry in the publication; empty if it has none.
  bool filtered = false;                 ///< That entry has a row filter or a column list.
  std::vector<OtherPublication> others;

  bool partitioned() const { return kind == 'p'; }

  /// Whether it has rows of its own, whose changes are in the WAL.
  bool writes_wal() const { return kind == 'r' && permanent; }
};

struct CatalogPublication {
  std::string version;
  bool complete = false;   ///< It has every kind of change, under the name of the partition that changed.
  bool generated = false;  ///< It has stored generated columns.
  bool owned = false;
  std::string comment;
  std::set<Oid> blanket;  ///< What it covers by FOR ALL TABLES or FOR TABLES IN SCHEMA.
};

/// The tables that rules name and those in the publication, with their partitions and children.
struct Catalog {
  int server_version = 0;
  std::map<std::string, Oid> roots;  ///< By the name that the rules use; only those that exist.
  std::map<Oid, CatalogRelation> relations;
  std::map<Oid, CatalogType> types;
  std::optional<CatalogPublication> publication;
  std::string trigger;  ///< The source of the DDL trigger's function; empty unless the trigger is in force.

  /// `root`, and all that a query on it reads.
  std::vector<const CatalogRelation*> family(Oid root) const;

  /// Whether the publication covers `relation`, by its own entry or otherwise.
  bool published(const CatalogRelation& relation) const;

  /// `type`, or for a domain the type that it rests on.
  Oid base_type(Oid type) const;

  bool has_generated_columns_in_log() const { return server_version >= 180000; }
};

/// What a rule can mean by `table`, each with a schema or without: as it is written, and then as SQL would read it.
std::vector<std::vector<std::string>> readings_of(const std::string& table);

/// The catalog as JSON text, which stays the same for as long as the catalog does. Of a table's readings, the first
/// that exists counts; without a schema, along the role's search_path.
std::string fetch_catalog(Connection& connection, const std::set<std::string>& tables, const std::string& publication,
                          const std::set<Oid>& further_types);

/// Throws FormatError.
Catalog parse_catalog(const std::string& text, int server_version);

}  // namespace freshet::postgres
