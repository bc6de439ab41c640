#pragma once

#include <string>
#include <vector>

#include "model/change.h"
#include "mysql/replication/cascades.h"
#include "mysql/replication/statement.h"
#include "mysql/schema/catalog.h"
#include "mysql/schema/routine_analyzer.h"

namespace freshet::mysql {

// What the statements that have no rows in the log did to the tables that rules name.

/// Of DDL. Call it with the catalog from before the statement, and with that from after it.
std::vector<model::Change> effects_of_definition(const Catalog& catalog, const Statement& statement);

/// Of a write that was logged as text, cascades included.
std::vector<model::Change> effects_of_write(const Catalog& catalog, const Statement& statement,
                                            const RoutineAnalyzer::Reach& reach);

/// Of something that may have changed any table. `cause` is as for Change::Kind::unlogged.
std::vector<model::Change> effects_of_doubt(const Catalog& catalog, const std::string& cause);

}  // namespace freshet::mysql
