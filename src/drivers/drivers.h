#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "base/time.h"
#include "config/config.h"
#include "db/database.h"
#include "db/source.h"
#include "db/split_brain.h"
#include "db/write_session.h"

namespace freshet::drivers {

// The one place that goes by the kind of database. `config` must outlive the results. They throw ConnectionError.

struct SourceOptions {
  std::stop_token stop;
  std::optional<Instant> deadline;  ///< No call waits past it.
};

std::unique_ptr<db::Source> open_source(const config::Config& config, const SourceOptions& options = {});

/// With `read_only` it does not take the lead, and changes nothing.
std::unique_ptr<db::Database> open_database(const config::Config& config, bool read_only, const std::stop_token& stop);

/// See db::WriteSessionOptions.
std::unique_ptr<db::WriteSession> open_write_session(const config::Config& config, Instant deadline, bool yields);

// These connect only when they are used.
db::HostSurvey survey_hosts(const std::string& url, const std::stop_token& stop = {});
std::unique_ptr<db::LoadServers> open_load_servers(const db::LoadServerOptions& options);

}  // namespace freshet::drivers
