#include "sandbox/postgres_installation.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "os/temp_directory.h"

namespace freshet::sandbox {
namespace {

namespace fs = std::filesystem;

// A directory that has only the client programs does not count.
bool holds_postgres_server(const fs::path& directory) {
  return ::access((directory / "postgres").c_str(), X_OK) == 0 && ::access((directory / "initdb").c_str(), X_OK) == 0;
}

std::optional<fs::path> newest_debian_postgres() {
  std::map<int, fs::path> by_version;
  std::error_code absent;
  for (const fs::path& directory : fs::directory_iterator("/usr/lib/postgresql", absent)) {
    const auto version = parse_integer<int>(directory.filename().native());
    if (version && holds_postgres_server(directory / "bin")) by_version[*version] = directory / "bin";
  }
  if (by_version.empty()) return std::nullopt;
  return by_version.rbegin()->second;
}

fs::path find_postgres(fs::path chosen) {
  const char* variable = std::getenv("FRESHET_POSTGRES_BIN");
  if (chosen.empty() && variable != nullptr) chosen = variable;
  if (chosen.empty()) {
    if (const auto newest = newest_debian_postgres()) return *newest;
    if (const auto initdb = os::find_on_path("initdb")) chosen = fs::canonical(*initdb).parent_path();
  }
  if (!chosen.empty() && holds_postgres_server(chosen)) return fs::absolute(chosen);
  throw Error(fmt::format(
      "PostgreSQL's server is not {}. Run scripts/deps, or set FRESHET_POSTGRES_BIN to the directory that holds "
      "initdb and postgres.",
      chosen.empty() ? "installed" : "in " + quoted(chosen.native())));
}

std::optional<os::Account> account_for_postgres() {
  if (::geteuid() != 0) return std::nullopt;
  for (const char* name : {"postgres", "nobody"}) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> strings{};
    ::getpwnam_r(name, &entry, strings.data(), strings.size(), &found);
    if (found != nullptr) return os::Account{.user = entry.pw_uid, .group = entry.pw_gid};
  }
  throw Error("PostgreSQL refuses to run as root, and there is no user postgres or nobody. Run as another user.");
}

}  // namespace

PostgresInstallation::PostgresInstallation(const fs::path& bin_directory)
    : bin_directory_(find_postgres(bin_directory)), account_(account_for_postgres()) {}

void PostgresInstallation::hand_over(const fs::path& path) const {
  if (account_ && ::chown(path.c_str(), account_->user, account_->group) != 0) {
    throw Error(fmt::format("Cannot give {} to PostgreSQL's user: {}.", quoted(path.native()),
                            std::system_category().message(errno)));
  }
}

void PostgresInstallation::run(std::vector<std::string> arguments) const {
  const std::string name = arguments.front();
  // The account may not be allowed into this process's working directory.
  const os::Finished finished = os::run_program(
      {.arguments = std::move(arguments), .environment = {{"LC_ALL", "C"}}, .directory = "/", .account = account_},
      std::chrono::minutes(2));
  if (finished.status == 0) return;
  const bool shut_out = account_ && finished.err.find("Permission denied") != std::string::npos;
  throw Error(
      fmt::format("{} failed with status {}: {}{}", name, finished.status, trim(finished.err),
                  shut_out ? "\nIt runs as an unprivileged user. Set TMPDIR to a place that all can reach." : ""));
}

void PostgresInstallation::make_data_directory(const fs::path& data) const {
  // initdb takes ten times as long as a copy, so it runs once for each installation.
  static std::mutex mutex;
  static std::map<fs::path, std::unique_ptr<os::TempDirectory>> originals;
  std::unique_lock lock(mutex);
  std::unique_ptr<os::TempDirectory>& original = originals[bin_directory_];
  if (!original) {
    auto made = std::make_unique<os::TempDirectory>();
    hand_over(made->path());
    run({program("initdb"), "--pgdata", made->path(), "--username=postgres", "--auth=trust", "--encoding=UTF8",
         "--no-locale", "--no-sync"});
    original = std::move(made);
  }
  lock.unlock();
  run({"cp", "-Rp", original->path(), data});
}

}  // namespace freshet::sandbox
