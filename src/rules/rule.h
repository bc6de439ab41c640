#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "rules/key_template.h"
#include "rules/sql_template.h"

namespace freshet::rules {

/// One entry of a rule's `on`: a table whose changes invalidate the rule's keys.
struct Dependency {
  std::string table;                 ///< "table" or "schema.table", as written.
  std::vector<std::string> columns;  ///< Empty: every update counts.
  std::optional<SqlTemplate> via;
  std::string where;  ///< "freshet.toml:14", for messages.
};

enum class Format { text, json, json_array, hash };

/// One [[cache]] table of the config.
struct Rule {
  std::string name;
  KeyTemplate key;
  std::vector<Dependency> on;
  std::optional<SqlTemplate> load;
  Format format = Format::text;
  Millis delete_again{0};  ///< Zero: off.
  std::string where;       ///< The line of `key`, as "freshet.toml:14".
};

using Rules = std::vector<Rule>;

}  // namespace freshet::rules
