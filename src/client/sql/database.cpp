#include <freshet/sql.h>

#include <algorithm>

#include "client/arguments.h"
#include "client/token.h"
#include "drivers/drivers.h"

namespace freshet::sql {
namespace {

std::unique_ptr<db::LoadServers> make_servers(const Options& options) {
  client::require_duration("timeout", options.timeout);
  client::require_duration("position_timeout", options.position_timeout);
  if (options.connections == 0) throw ConfigError("connections is 0, so nothing could be loaded. Make it at least 1.");
  const db::Dialect dialect = db::dialect_of(options.url);
  if (std::ranges::any_of(options.replicas, [dialect](const auto& url) { return db::dialect_of(url) != dialect; })) {
    throw ConfigError("a replica's URL is of another kind of database than the primary's. Correct it, or remove it.");
  }
  return drivers::open_load_servers(
      {options.url, options.replicas, options.connections, options.timeout, options.position_timeout});
}

std::vector<std::string> values_for(const db::SqlTemplate& query, const Parameters& parameters) {
  std::vector<std::string> values;
  for (const std::string& name : query.parameters()) {
    const auto found = parameters.find(name);
    if (found == parameters.end())
      throw ConfigError(fmt::format("the query uses :{}. Pass a value for it.", one_line(name)));
    values.push_back(found->second);
  }
  return values;
}

}  // namespace

struct Database::State {
  explicit State(const Options& options) : dialect(db::dialect_of(options.url)), servers(make_servers(options)) {}

  db::Dialect dialect;
  std::unique_ptr<db::LoadServers> servers;
};

Database::Database(const Options& options) : state_(std::make_shared<State>(options)) {}

Position Database::position() const {
  return client::to_token(state_->servers->barrier());
}

std::function<Position()> Database::position_source() const {
  return [state = state_] { return client::to_token(state->servers->least_barrier()); };
}

Loader Database::loader(std::string query, Parameters parameters) const {
  return [database = *this, query = std::move(query), parameters = std::move(parameters)](const Miss& miss) -> Value {
    std::vector<Row> found = database.rows(miss, query, parameters);
    return found.empty() || found.front().empty() ? std::nullopt : std::move(found.front().front());
  };
}

std::vector<Row> Database::rows(const Miss& miss, std::string_view query, const Parameters& parameters) const {
  db::LoadQuery load{.sql = db::SqlTemplate(query, state_->dialect), .deadline = miss.deadline};
  load.runs = {values_for(load.sql, parameters)};
  if (miss.replica_position) load.replica_floor = client::from_token(*miss.replica_position);
  return std::move(state_->servers->load(load).runs.front());
}

}  // namespace freshet::sql
