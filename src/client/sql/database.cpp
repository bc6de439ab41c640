#include <freshet/sql.h>

#include <algorithm>

#include "client/arguments.h"
#include "client/token.h"
#include "postgres/load_servers.h"
#include "rules/sql_template.h"

namespace freshet::sql {
namespace {

postgres::LoadServerOptions server_options(const Options& options) {
  client::require_duration("timeout", options.timeout);
  client::require_duration("position_timeout", options.position_timeout);
  if (options.connections == 0) throw ConfigError("connections is 0, so nothing could be loaded. Make it at least 1.");
  return {options.url, options.replicas, options.connections, options.timeout, options.position_timeout};
}

std::vector<std::string> values_for(const rules::SqlTemplate& query, const Parameters& parameters) {
  std::vector<std::string> values;
  for (const std::string& name : query.parameters()) {
    const auto found = parameters.find(name);
    if (found == parameters.end())
      throw ConfigError(fmt::format("the query uses :{}. Pass a value for it.", one_line(name)));
    // libpq would cut the value short there, and so load another key's row.
    if (found->second.find('\0') != std::string::npos) {
      throw ConfigError(
          fmt::format("the value of :{} has a NUL byte, which SQL text cannot. Pass bytes as hex.", one_line(name)));
    }
    values.push_back(found->second);
  }
  return values;
}

}  // namespace

struct Database::State {
  explicit State(const Options& options) : servers(server_options(options)) {}

  postgres::LoadServers servers;
};

Database::Database(const Options& options) : state_(std::make_shared<State>(options)) {}

Position Database::position() const {
  return client::to_token(state_->servers.barrier());
}

std::function<Position()> Database::position_source() const {
  return [database = *this] { return database.position(); };
}

Loader Database::loader(std::string query, Parameters parameters) const {
  return [database = *this, query = std::move(query), parameters = std::move(parameters)](const Miss& miss) -> Value {
    std::vector<Row> found = database.rows(miss, query, parameters);
    return found.empty() || found.front().empty() ? std::nullopt : std::move(found.front().front());
  };
}

std::vector<Row> Database::rows(const Miss& miss, std::string_view query, const Parameters& parameters) const {
  const rules::SqlTemplate statement(query);
  postgres::LoadQuery load{.sql = statement.render([](std::size_t index) { return fmt::format("${}", index + 1); }),
                           .parameters = values_for(statement, parameters),
                           .deadline = miss.deadline};
  if (miss.replica_position) load.replica_floor = client::from_token(*miss.replica_position);
  const postgres::Result result = state_->servers.load(load);
  std::vector<Row> found(result.rows());
  for (std::size_t row = 0; row < found.size(); ++row) {
    for (std::size_t column = 0; column < result.columns(); ++column)
      found[row].emplace_back(result.value(row, column));
  }
  return found;
}

}  // namespace freshet::sql
