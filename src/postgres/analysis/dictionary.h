#pragma once

#include <functional>
#include <memory>
#include <string>

#include "derive/query.h"
#include "postgres/analysis/node_tree.h"
#include "postgres/analysis/objects.h"
#include "postgres/schema/catalog.h"

namespace freshet::postgres {

/// A query uses an object that the last Dictionary::load() was not asked for. It has to be read again after another.
class Undescribed : public Error {
 public:
  Undescribed() : Error("a query uses something that has yet to be looked up") {}
};

/// Of a field of a Node.
bool holds_a_type(std::string_view field);

/// What the catalog said of some objects at one time. A query that is read afterwards is read rightly for as long as
/// the stamp() of what it used stays the same. PostgreSQL's own objects are fetched when they are needed.
class Dictionary {
 public:
  /// `connection` must outlive this.
  explicit Dictionary(Connection& connection) : connection_(connection) {}

  /// Returns whether anything differs from the last time.
  bool load(const ObjectKeys& keys);

  /// Tells, on any connection and at any time, whether load() would find a difference.
  std::function<bool(Connection&)> change_detector() const;

  /// Nothing unless all of them have been loaded.
  std::optional<std::string> stamp(const ObjectKeys& keys) const;

  /// The keys that the calls below have used or asked for, since this was last called.
  ObjectKeys take_used() { return std::exchange(used_, {}); }

  /// These and the next few throw Undescribed.
  void use(const ObjectKeys& keys);
  void use_all_in(const Node& tree);

  const RelationInfo& relation(Oid id);
  const FunctionInfo& function(Oid id);
  const OperatorInfo& operation(Oid id);

  /// It has `type`, and those inside it.
  const Catalog& types(Oid type);

  const Objects& objects() const { return objects_; }

  /// The tables that have been made from relation(), until the next difference.
  std::map<Oid, std::shared_ptr<const derive::Table>>& tables() { return tables_; }

 private:
  bool has(const ObjectKey& key) const;
  std::string stamp_of(const ObjectKey& key) const;
  void fetch_built_ins(const ObjectKeys& keys);

  Connection& connection_;
  ObjectKeys loaded_;
  std::set<Oid> loaded_types_;
  std::string objects_text_;
  std::string types_text_;
  Objects objects_;
  Catalog types_;
  Objects built_ins_;
  Catalog built_in_types_;
  ObjectKeys used_;
  std::map<Oid, std::shared_ptr<const derive::Table>> tables_;
};

}  // namespace freshet::postgres
