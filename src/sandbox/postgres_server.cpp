#include "sandbox/postgres_server.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "os/files.h"

namespace freshet::sandbox {
namespace {

constexpr std::string_view kPostgresDefaults = R"(listen_addresses = '127.0.0.1'
unix_socket_directories = ''
wal_level = logical
max_wal_senders = 32
max_replication_slots = 32
max_slot_wal_keep_size = 10GB
shared_buffers = 32MB
timezone = 'UTC'
log_timezone = 'UTC'
)";

std::string postgres_setting_line(std::string_view setting) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string_view::npos) {
    throw ConfigError(fmt::format(R"(The PostgreSQL setting {} has no value. Write "name=value".)", quoted(setting)));
  }
  std::string value;
  for (const char letter : trim(setting.substr(equals + 1))) {
    value.append(letter == '\'' || letter == '\\' ? 2 : 1, letter);
  }
  return fmt::format("{} = '{}'\n", setting.substr(0, equals), value);
}

std::string postgresql_conf(const PostgresOptions& options) {
  std::string text = fmt::format("{}fsync = {}\n", kPostgresDefaults, options.durable);
  for (const std::string& setting : options.settings) text += postgres_setting_line(setting);
  return text;
}

std::string pg_hba_conf(const PostgresOptions& options) {
  return fmt::format(
      "host all,replication postgres 127.0.0.1/32 trust\n"
      "host all,replication all 127.0.0.1/32 {}\n",
      options.passwords ? "scram-sha-256" : "trust");
}

// As pg_ctl does it: the file's first line is the process id, and its eighth the state.
bool postmaster_is_ready(const std::filesystem::path& data, pid_t pid) {
  const std::string text = os::read_file(data / "postmaster.pid");
  const std::vector<std::string_view> lines = split(text, '\n');
  return lines.size() >= 8 && parse_integer<pid_t>(lines[0]) == pid && trim(lines[7]) == "ready";
}

}  // namespace

PostgresServer::PostgresServer(PostgresOptions options) : PostgresServer(std::move(options), nullptr) {}

PostgresServer::PostgresServer(PostgresOptions options, const PostgresServer* primary)
    : options_(std::move(options)), installation_(options_.bin_directory) {
  const std::filesystem::path data = data_directory();
  installation_.hand_over(server_.directory());
  if (primary != nullptr) {
    installation_.run({program("pg_basebackup"), "--dbname", primary->url(), "--pgdata", data, "--write-recovery-conf",
                       "--checkpoint=fast", "--no-sync", "--no-manifest"});
  } else {
    installation_.make_data_directory(data);
    if (options_.xid_epoch != 0) {
      installation_.run({program("pg_resetwal"), "--epoch", std::to_string(options_.xid_epoch), data});
    }
  }
  // Settings go in the file because ALTER SYSTEM cannot override the command line.
  os::write_file(data / "postgresql.conf", postgresql_conf(options_));
  os::write_file(data / "pg_hba.conf", pg_hba_conf(options_));
  start();
}

std::string PostgresServer::url(std::string_view database, std::string_view user) const {
  return fmt::format("postgres://{}@127.0.0.1:{}/{}", user, port(), database);
}

void PostgresServer::start() {
  const auto command = [this](std::uint16_t port) {
    // SIGKILL would leave its shared memory behind, and its children, which have sessions of their own.
    return os::ProcessOptions{.arguments = {program("postgres"), "-D", data_directory(), "-p", std::to_string(port)},
                              .account = installation_.account(),
                              .kill_signal = SIGQUIT};
  };
  server_.start(command,
                [this](pid_t pid, std::string_view /*log*/) { return postmaster_is_ready(data_directory(), pid); });
}

std::unique_ptr<PostgresServer> PostgresServer::make_standby(const std::vector<std::string>& settings) const {
  PostgresOptions options = options_;
  options.settings.emplace_back("cluster_name=standby");
  options.settings.insert(options.settings.end(), settings.begin(), settings.end());
  return std::unique_ptr<PostgresServer>(new PostgresServer(std::move(options), this));
}

void PostgresServer::promote() {
  installation_.run({program("pg_ctl"), "promote", "--wait", "--pgdata", data_directory()});
}

}  // namespace freshet::sandbox
