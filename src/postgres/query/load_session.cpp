#include "postgres/query/load_session.h"

#include <fmt/core.h>

#include <algorithm>

#include "postgres/client/syntax.h"
#include "postgres/query/row_security.h"
#include "postgres/schema/types.h"

namespace freshet::postgres {

LoadSession::LoadSession(const std::string& url, bool standby, Instant deadline)
    : connection_({.url = url, .standby = standby, .deadline = deadline}) {
  // These are the application's queries, so they wait for locks as its others do.
  connection_.execute(
      fmt::format("reset lock_timeout; set default_transaction_read_only = on; {}", kRowSecurityIfAsked));
}

void LoadSession::limit_statements(Instant deadline) {
  limit_.fit(deadline,
             [this](Millis limit) { connection_.execute(fmt::format("set statement_timeout = {}", limit.count())); });
}

db::Loaded LoadSession::load(const db::LoadQuery& query, Instant deadline) {
  connection_.set_deadline(db::LoadLimit::answer_deadline(deadline));
  connection_.require_primary();
  limit_statements(deadline);
  if (query.settings.search_path != search_path_) {
    connection_.execute(query.settings.search_path.empty() ? "reset search_path"
                                                           : fmt::format("select set_config('search_path', {}, false)",
                                                                         literal(query.settings.search_path)));
    search_path_ = query.settings.search_path;
  }
  db::LoadMeter meter(query);
  const Scoped counting = connection_.count_by(meter);
  const std::vector<std::optional<Result>> results = run_each(query);
  is_bloated_ = meter.has_bloated();
  if (connection_.in_transaction()) {
    // Every later load on this connection would read its old snapshot.
    connection_.execute("rollback");
    throw ConfigError("a load may not begin a transaction. Make it one query.");
  }
  db::Loaded loaded;
  for (const std::optional<Result>& result : results) {
    loaded.runs.push_back(result ? result->all() : db::LoadedRows());
    for (std::size_t column = loaded.columns.size(); result && column < result->columns(); ++column) {
      loaded.columns.push_back({result->column_name(column), kind_of_type(result->column_type(column))});
    }
  }
  return loaded;
}

std::vector<std::optional<Result>> LoadSession::run_each(const db::LoadQuery& query) {
  const std::string sql = query.sql.render([](std::size_t index) { return fmt::format("${}", index + 1); });
  const auto is_text = [](const std::vector<std::string>& run) { return std::ranges::none_of(run, has_nul); };
  std::vector<std::optional<Result>> results;
  // A prepared statement keeps its tables and functions when a new one takes over the name.
  if (query.of_rule && !query.settings.may_be_hidden && std::ranges::all_of(query.runs, is_text)) {
    const std::string text = fmt::format("{}\n-- {}", sql, query.meaning);
    const bool was_prepared = connection_.has_prepared(text);
    try {
      const PreparedStatement& prepared = connection_.prepare(text);
      std::vector<BoundStatement> statements;
      statements.reserve(query.runs.size());
      for (const auto& run : query.runs) statements.push_back({&prepared, {run.begin(), run.end()}});
      for (Result& result : connection_.query_each(statements)) results.emplace_back(std::move(result));
      return results;
    } catch (const SqlError& error) {
      throw_if_row_security(error);
      // One key may be unreadable, or the statement may be out of date. Either fails before the query runs.
      const bool may_be_outdated = was_prepared && (error.state() == "0A000" || error.state().starts_with("42"));
      if (error.during() != SqlError::During::reading_a_parameter && !may_be_outdated) throw;
      connection_.forget_prepared();
    }
  }
  for (const std::vector<std::string>& run : query.runs) {
    std::optional<Result>& result = results.emplace_back();
    if (const auto unfit = std::ranges::find_if(run, has_nul); unfit != run.end()) {
      if (query.of_rule) continue;
      throw ConfigError(nul_problem(query.sql.parameters()[static_cast<std::size_t>(unfit - run.begin())]));
    }
    try {
      result = connection_.query(sql, run);
    } catch (const SqlError& error) {
      throw_if_row_security(error);
      if (!query.of_rule || error.during() != SqlError::During::reading_a_parameter || error.timed_out()) throw;
    }
  }
  return results;
}

}  // namespace freshet::postgres
