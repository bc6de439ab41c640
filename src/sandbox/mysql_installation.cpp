#include "sandbox/mysql_installation.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "base/error.h"
#include "base/text.h"
#include "os/process.h"
#include "os/temp_directory.h"

namespace freshet::sandbox {
namespace {

using mysql::Flavour;

const char* variable_of(Flavour flavour) {
  return flavour == Flavour::mysql ? "FRESHET_MYSQL_BIN" : "FRESHET_MARIADB_BIN";
}

void run_to_success(const std::vector<std::string>& arguments) {
  const os::Finished finished = os::run_program({.arguments = arguments}, std::chrono::minutes(3));
  if (finished.status == 0) return;
  throw Error(fmt::format("{} failed with status {}: {}{}", arguments.front(), finished.status, trim(finished.out),
                          trim(finished.err)));
}

}  // namespace

std::optional<MysqlInstallation> MysqlInstallation::find(Flavour flavour) {
  const std::string name = flavour == Flavour::mysql ? "mysqld" : "mariadbd";
  const char* chosen = std::getenv(variable_of(flavour));
  const std::filesystem::path server = chosen != nullptr && *chosen != 0
                                           ? std::filesystem::path(chosen) / name
                                           : os::find_on_path(name).value_or("/usr/sbin/" + name);
  // MariaDB has a link by MySQL's name.
  if (::access(server.c_str(), X_OK) != 0 ||
      (flavour == Flavour::mysql && canonical(server).filename() == "mariadbd")) {
    return std::nullopt;
  }
  return MysqlInstallation(flavour, absolute(server));
}

MysqlInstallation MysqlInstallation::require(Flavour flavour) {
  if (std::optional<MysqlInstallation> found = find(flavour)) return *found;
  throw Error(
      fmt::format("{}'s server is not installed. Run scripts/deps, which installs MariaDB's, or set {} to the "
                  "directory that holds it.",
                  name_of(flavour), variable_of(flavour)));
}

std::vector<std::string> MysqlInstallation::server_command(const std::filesystem::path& data) const {
  // Without --no-defaults, which has to come first, it would read the options of the machine's own server.
  std::vector<std::string> command{
      server_,
      "--no-defaults",
      "--datadir=" + data.string(),
      "--innodb-use-native-aio=0",
      "--innodb-doublewrite=0",
      flavour_ == Flavour::mysql ? "--innodb-redo-log-capacity=16M" : "--innodb-log-file-size=16M"};
  if (::geteuid() == 0) command.emplace_back("--user=root");
  return command;
}

std::filesystem::path MysqlInstallation::program(const std::string& name) const {
  const std::map<std::string, std::string> renamed{
      {"mysql", "mariadb"}, {"mysqlbinlog", "mariadb-binlog"}, {"mysql_install_db", "mariadb-install-db"}};
  const std::string own = flavour_ == Flavour::mysql ? name : renamed.at(name);
  const std::filesystem::path beside = server_.parent_path() / own;
  return exists(beside) ? beside : os::find_on_path(own).value_or(own);
}

std::vector<std::string> MysqlInstallation::initial_command(const std::filesystem::path& data) const {
  std::vector<std::string> command = server_command(data);
  // A server that starts removes every temporary table in its tmpdir, even another server's.
  command.push_back("--tmpdir=" + data.parent_path().string());
  if (flavour_ == Flavour::mysql) {
    command.insert(command.end(), {"--initialize-insecure", "--innodb-flush-method=nosync"});
  } else {
    command.front() = program("mysql_install_db");
    command.insert(command.end(),
                   {"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"});
  }
  return command;
}

void MysqlInstallation::make_data_directory(const std::filesystem::path& data) const {
  // That takes seconds, so it is done once for each installation, and copied.
  static std::mutex mutex;
  static std::map<std::filesystem::path, std::unique_ptr<os::TempDirectory>> originals;
  std::unique_lock lock(mutex);
  std::unique_ptr<os::TempDirectory>& original = originals[server_];
  if (!original) {
    auto made = std::make_unique<os::TempDirectory>();
    run_to_success(initial_command(made->path() / "data"));
    // Each copy gets a UUID of its own.
    std::filesystem::remove(made->path() / "data" / "auto.cnf");
    original = std::move(made);
  }
  lock.unlock();
  run_to_success({"cp", "-Rp", original->path() / "data", data});
}

}  // namespace freshet::sandbox
