#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "mysql/client/flavour.h"

namespace freshet::sandbox {

/// The programs of MySQL or of MariaDB. Failures throw Error. Thread-safe.
class MysqlInstallation {
 public:
  /// Looks in $FRESHET_MYSQL_BIN or $FRESHET_MARIADB_BIN if that is set, else on PATH and in /usr/sbin.
  static std::optional<MysqlInstallation> find(mysql::Flavour flavour);

  /// The same, but it must be there.
  static MysqlInstallation require(mysql::Flavour flavour);

  /// MariaDB, or MySQL where only that is installed.
  static mysql::Flavour preferred_flavour() {
    return !find(mysql::Flavour::mariadb) && find(mysql::Flavour::mysql) ? mysql::Flavour::mysql
                                                                         : mysql::Flavour::mariadb;
  }

  /// The server with the options that every run of it needs, for the data in `data`.
  std::vector<std::string> server_command(const std::filesystem::path& data) const;

  /// The path of the client, or of another program of the installation, by its MySQL name.
  std::filesystem::path program(const std::string& name) const;

  /// Makes `data` a new data directory, in which root has no password.
  void make_data_directory(const std::filesystem::path& data) const;

 private:
  MysqlInstallation(mysql::Flavour flavour, std::filesystem::path server)
      : flavour_(flavour), server_(std::move(server)) {}

  std::vector<std::string> initial_command(const std::filesystem::path& data) const;

  mysql::Flavour flavour_;
  std::filesystem::path server_;
};

}  // namespace freshet::sandbox
