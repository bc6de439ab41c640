#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "os/process.h"

namespace freshet::sandbox {

/// PostgreSQL's programs, and the account that runs them. Failures throw Error. Thread-safe.
class PostgresInstallation {
 public:
  /// Looks in `bin_directory` if one is given, else in $FRESHET_POSTGRES_BIN if that is set, else in the newest of
  /// /usr/lib/postgresql/*/bin, else on PATH.
  explicit PostgresInstallation(const std::filesystem::path& bin_directory);

  std::filesystem::path program(const std::string& name) const { return bin_directory_ / name; }

  /// PostgreSQL refuses to run as root, so root gets an unprivileged account. Anyone else needs none.
  const std::optional<os::Account>& account() const { return account_; }

  /// Gives a file or a directory to the account.
  void hand_over(const std::filesystem::path& path) const;

  /// Runs a program as the account. It must succeed.
  void run(std::vector<std::string> arguments) const;

  /// Makes `data` a new data directory: UTF8, the C locale, and the superuser postgres.
  void make_data_directory(const std::filesystem::path& data) const;

 private:
  std::filesystem::path bin_directory_;
  std::optional<os::Account> account_;
};

}  // namespace freshet::sandbox
