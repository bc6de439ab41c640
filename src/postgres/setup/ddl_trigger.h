#pragma once

#include <string>

#include "postgres/schema/catalog.h"
#include "postgres/setup/plan.h"

namespace freshet::postgres {

// The event trigger puts a message in the log for each DDL command, and keeps a migration from leaving a published
// table on which updates fail. Making it takes a superuser, or a managed database's equivalent.

bool has_current_ddl_trigger(const Catalog& catalog, const std::string& name);

/// Replaces whatever is there.
SetupStep create_ddl_trigger(const std::string& name);

SetupStep drop_ddl_trigger(const std::string& name);

/// Whether any part of it exists.
bool has_ddl_trigger_parts(Connection& connection, const std::string& name);

}  // namespace freshet::postgres
