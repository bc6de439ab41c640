#pragma once

#include <functional>
#include <map>
#include <memory>

#include "mysql/analysis/objects.h"
#include "mysql/client/connection.h"

namespace freshet::mysql {

using ObjectMap = std::map<analysis::ObjectName, std::shared_ptr<const analysis::Object>>;

/// Reads the objects that are asked for, each once. The session must be as prepare_to_read_objects() leaves it. Calls
/// throw as Connection does.
class ObjectReader {
 public:
  using IsStale = std::function<bool(const analysis::ObjectName&)>;

  /// Those of `known` that are not stale are not read again. All arguments must outlive this.
  ObjectReader(Connection& connection, const Naming& naming, const ObjectMap& known, IsStale is_stale)
      : connection_(connection), naming_(naming), known_(known), is_stale_(std::move(is_stale)) {}

  /// The very one that is known, unless it has changed.
  const std::shared_ptr<const analysis::Object>& get(const analysis::ObjectName& name);

  /// All that have been asked for.
  ObjectMap take() && { return std::move(found_); }

 private:
  analysis::Object read(const analysis::ObjectName& name, const analysis::Object* known);
  analysis::Object read_relation(const TableName& name, bool was_large);
  analysis::Object read_routine(const analysis::ObjectName& name);

  Connection& connection_;
  const Naming& naming_;
  const ObjectMap& known_;
  IsStale is_stale_;
  ObjectMap found_;
};

void prepare_to_read_objects(Connection& connection);

}  // namespace freshet::mysql
