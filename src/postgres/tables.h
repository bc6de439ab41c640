#pragma once

#include <string>
#include <vector>

#include "postgres/connection.h"

namespace freshet::postgres {

struct TableOutline {
  std::string name;              ///< With its schema, if the search_path does not lead to it.
  std::string reference;         ///< The same, with quotes where a rule's `on` needs them.
  std::vector<std::string> key;  ///< The primary key, else some unique index; empty if it has neither.
};

/// The application's tables that can be followed, without their partitions.
std::vector<TableOutline> list_tables(Connection& connection);

}  // namespace freshet::postgres
