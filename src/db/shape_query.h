#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "db/sql_template.h"

namespace freshet::db {

/// The [memo] section of the config.
struct MemoSettings {
  Dialect dialect = Dialect::postgres;
  std::vector<std::string> tables{"*"};
  Millis ttl = std::chrono::minutes(10);
  std::vector<std::string> ignore;  ///< As a rule's, as is the next.
  std::map<std::string, std::vector<std::string>> functions;
  std::string where;  ///< "freshet.toml:14", for messages.

  /// Whether `item`, one of `tables`, stands for that table.
  static bool names(std::string_view item, std::string_view schema, std::string_view table, bool in_default_schema) {
    const auto is = [upper = upper_case(item)](std::string_view text) { return upper == upper_case(text); };
    return (in_default_schema && (is("*") || is(table))) || is(std::string(schema) + ".*") ||
           is(std::string(schema) + "." + std::string(table));
  }

  bool covers(std::string_view schema, std::string_view table, bool in_default_schema) const {
    return std::ranges::any_of(tables,
                               [&](const std::string& item) { return names(item, schema, table, in_default_schema); });
  }
};

/// A model::Shape, for a database to derive.
struct ShapeQuery {
  SqlTemplate sql;
  std::vector<std::string> path;
  std::shared_ptr<const MemoSettings> settings;
};

}  // namespace freshet::db
