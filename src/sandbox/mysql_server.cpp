#include "sandbox/mysql_server.h"

#include <fmt/core.h>

#include <utility>

namespace freshet::sandbox {

MysqlServer::MysqlServer(MysqlOptions options)
    : options_(std::move(options)),
      installation_(MysqlInstallation::require(options_.flavour)),
      server_(std::string(name_of(options_.flavour))) {
  installation_.make_data_directory(data_directory());
  start();
}

std::string MysqlServer::url(std::string_view database, std::string_view user) const {
  return fmt::format("mysql://{}@127.0.0.1:{}/{}", user, port(), database);
}

std::vector<std::string> MysqlServer::client_command(const std::string& name) const {
  return {installation_.program(name), "--no-defaults", "--host=127.0.0.1", fmt::format("--port={}", port()),
          "--user=root"};
}

void MysqlServer::start() {
  const auto command = [this](std::uint16_t port) {
    std::vector<std::string> arguments = installation_.server_command(data_directory());
    arguments.insert(arguments.end(),
                     {"--bind-address=127.0.0.1", fmt::format("--port={}", port), fmt::format("--server-id={}", port),
                      "--socket=socket", "--pid-file=pid", "--tmpdir=" + server_.directory().string(),
                      "--log-bin=binlog", "--relay-log=relay", "--binlog-format=ROW", "--binlog-row-metadata=FULL",
                      "--character-set-server=utf8mb4", "--max-allowed-packet=64M", "--performance-schema=OFF",
                      "--innodb-buffer-pool-load-at-startup=0", fmt::format("--sync-binlog={:d}", options_.durable),
                      fmt::format("--innodb-flush-log-at-trx-commit={}", options_.durable ? 1 : 2)});
    if (flavour() == mysql::Flavour::mysql) {
      arguments.insert(arguments.end(), {"--mysqlx=OFF", "--tls-version=", "--collation-server=utf8mb4_0900_ai_ci"});
      if (!options_.durable) arguments.emplace_back("--innodb-flush-method=nosync");
    } else if (!options_.durable) {
      arguments.emplace_back("--debug-no-sync");
    }
    arguments.insert(arguments.end(), options_.arguments.begin(), options_.arguments.end());
    return os::ProcessOptions{.arguments = std::move(arguments)};
  };
  server_.start(command, [](pid_t /*pid*/, std::string_view log) {
    return log.find("ready for connections") != std::string_view::npos;
  });
}

}  // namespace freshet::sandbox
