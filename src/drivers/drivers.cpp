#include "drivers/drivers.h"

#include "mysql/client/host_survey.h"
#include "mysql/database.h"
#include "mysql/query/load_servers.h"
#include "mysql/query/write_session.h"
#include "mysql/source.h"
#include "postgres/client/host_survey.h"
#include "postgres/database.h"
#include "postgres/query/load_servers.h"
#include "postgres/query/write_session.h"
#include "postgres/source.h"

namespace freshet::drivers {

std::unique_ptr<db::Source> open_source(const config::Config& config, const SourceOptions& options) {
  const std::string& url = config.source_url;
  if (db::dialect_of(url) == db::Dialect::mysql) {
    return mysql::open_source({.url = url, .deadline = options.deadline, .stop = options.stop}, config.name,
                              config.rules);
  }
  return postgres::open_source(
      {.url = url, .deadline = options.deadline, .stop = options.stop}, config.name, config.rules,
      config.allow_unbounded_slot ? postgres::Retention::any : postgres::Retention::bounded, config.memo);
}

std::unique_ptr<db::Database> open_database(const config::Config& config, bool read_only, const std::stop_token& stop) {
  const std::string& url = config.source_url;
  if (db::dialect_of(url) == db::Dialect::mysql) {
    return std::make_unique<mysql::Database>(mysql::DatabaseOptions{.connect = {.url = url, .stop = stop},
                                                                    .name = config.name,
                                                                    .read_only = read_only,
                                                                    .trust_clean_restart = config.trust_clean_restart},
                                             config.rules);
  }
  return std::make_unique<postgres::Database>(
      postgres::DatabaseOptions{.connect = {.url = url, .stop = stop}, .name = config.name, .read_only = read_only},
      config.rules);
}

std::unique_ptr<db::WriteSession> open_write_session(const config::Config& config, Instant deadline, bool yields) {
  const db::WriteSessionOptions options{config.source_url, deadline, yields};
  if (db::dialect_of(options.url) == db::Dialect::mysql) return mysql::open_write_session(options);
  return postgres::open_write_session(options);
}

db::HostSurvey survey_hosts(const std::string& url, const std::stop_token& stop) {
  return db::dialect_of(url) == db::Dialect::mysql ? mysql::survey_hosts(url, stop) : postgres::survey_hosts(url, stop);
}

std::unique_ptr<db::LoadServers> open_load_servers(const db::LoadServerOptions& options) {
  if (db::dialect_of(options.url) == db::Dialect::mysql) return std::make_unique<mysql::LoadServers>(options);
  return std::make_unique<postgres::LoadServers>(options);
}

}  // namespace freshet::drivers
