#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/change.h"
#include "mysql/schema/catalog.h"

namespace freshet::mysql {

/// Works out what foreign keys did, since the binlog has no rows for that. Each change that it makes up stands for any
/// number of rows, and has only the values that they are sure to share.
class Cascades {
 public:
  /// Appends to `found` what `change` may have done to tables that rules name, but for what it has found before.
  void follow(const Catalog& catalog, const model::Change& change, std::vector<model::Change>& found);

  void forget() { seen_.clear(); }

 private:
  std::set<std::string> seen_;
};

/// The deletion of rows of which nothing is known.
model::Change unknown_removal(const binlog::WantedTable& table);

/// The same for an update. `assigned` has, in lower case, all columns that it can have set; nothing means any.
model::Change unknown_update(const binlog::WantedTable& table, const std::optional<std::set<std::string>>& assigned);

}  // namespace freshet::mysql
