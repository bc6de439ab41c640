#include "mysql/query/load_session.h"

#include "model/key_pattern.h"
#include "mysql/client/prepared.h"
#include "mysql/client/syntax.h"

namespace freshet::mysql {

LoadSession::LoadSession(const std::string& url, bool replica, Instant deadline)
    : connection_({.url = url, .deadline = deadline, .replica = replica}) {
  connection_.query("set session transaction read only");
}

db::Loaded LoadSession::load(const db::LoadQuery& query, Instant deadline) {
  const Duration timeout = db::LoadLimit::answer_deadline(deadline) - now();
  connection_.set_deadline(now() + timeout);
  connection_.require_primary();
  limit_.fit(deadline, [this](Millis limit) { connection_.query(connection_.limit_queries(limit)); });
  if (query.settings.sql_mode && query.settings.sql_mode != sql_mode_) {
    connection_.query("set sql_mode = " + text_literal(*query.settings.sql_mode));
    sql_mode_ = query.settings.sql_mode;
  }
  std::vector<std::vector<std::string>> literals = query.runs;
  for (std::vector<std::string>& run : literals) {
    for (std::size_t place = 0; place < run.size(); ++place) {
      // LIMIT takes no text.
      const bool is_integer = place < query.integers.size() && query.integers[place];
      if (!is_integer || !model::has_integer_shape(run[place])) run[place] = untyped_literal(run[place]);
    }
  }
  db::LoadMeter meter(query);
  const Scoped counting = connection_.count_by(meter);
  std::vector<Result> results = connection_.query_each(Prepared(query.sql).prepare_and_execute(literals), timeout);
  is_bloated_ = meter.has_bloated();
  if (connection_.in_transaction()) {
    // Every later load on this connection would read its old snapshot.
    connection_.query("rollback; set autocommit = 1");
    throw ConfigError("a load may not begin a transaction. Make it one query.");
  }
  // After the rows of a CALL comes one more result, with none.
  std::erase_if(results, [](const Result& result) { return result.columns.empty(); });
  if (query.of_rule && results.size() != query.runs.size()) {
    throw ConfigError("a load must give one set of rows. Make it one query.");
  }
  results.resize(query.runs.size());
  db::Loaded loaded;
  for (const Result::Column& column : results.front().columns) loaded.columns.push_back({column.name, column.kind});
  for (Result& result : results) loaded.runs.push_back(std::move(result.rows));
  return loaded;
}

}  // namespace freshet::mysql
