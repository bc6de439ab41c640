#include "app/source.h"

#include "mysql/database.h"
#include "mysql/load_servers.h"
#include "mysql/source.h"
#include "mysql/write_session.h"
#include "postgres/database.h"
#include "postgres/load_servers.h"
#include "postgres/source.h"
#include "postgres/write_session.h"

namespace freshet::app {

std::unique_ptr<protocol::Source> open_source(const Config& config, const SourceOptions& options) {
  const std::string& url = config.source_url;
  if (rules::dialect_of(url) == rules::Dialect::mysql) {
    return mysql::open_source({.url = url, .deadline = options.deadline, .stop = options.stop}, config.name,
                              config.rules);
  }
  return postgres::open_source({.url = url, .deadline = options.deadline, .stop = options.stop}, config.name,
                               config.rules,
                               config.allow_unbounded_slot ? postgres::Retention::any : postgres::Retention::bounded);
}

std::unique_ptr<protocol::Database> open_database(const Config& config, bool read_only, const std::stop_token& stop) {
  const std::string& url = config.source_url;
  if (rules::dialect_of(url) == rules::Dialect::mysql) {
    return std::make_unique<mysql::Database>(
        mysql::DatabaseOptions{.connect = {.url = url, .stop = stop}, .name = config.name, .read_only = read_only},
        config.rules);
  }
  return std::make_unique<postgres::Database>(
      postgres::DatabaseOptions{.connect = {.url = url, .stop = stop}, .name = config.name, .read_only = read_only},
      config.rules);
}

std::unique_ptr<rules::WriteSession> open_write_session(const Config& config, Instant deadline, bool yields) {
  const rules::WriteSessionOptions options{config.source_url, deadline, yields};
  if (rules::dialect_of(options.url) == rules::Dialect::mysql) return mysql::open_write_session(options);
  return postgres::open_write_session(options);
}

std::unique_ptr<rules::LoadServers> open_load_servers(const rules::LoadServerOptions& options) {
  if (rules::dialect_of(options.url) == rules::Dialect::mysql) return std::make_unique<mysql::LoadServers>(options);
  return std::make_unique<postgres::LoadServers>(options);
}

}  // namespace freshet::app
