#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "net/reserved_port.h"
#include "os/process.h"
#include "os/temp_directory.h"

namespace freshet::sandbox {

/// What every throwaway server has: a directory, a log and a loopback port, which it keeps through restarts.
class ServerProcess {
 public:
  /// `name` is for messages.
  explicit ServerProcess(std::string name) : name_(std::move(name)) {}

  /// The command that serves on a port. Its directory and output files are filled in.
  using Command = std::function<os::ProcessOptions(std::uint16_t port)>;

  /// Whether the process accepts clients, given what it has logged since it started. Connecting would not tell, since
  /// another server may have the port.
  using Readiness = std::function<bool(pid_t pid, std::string_view log)>;

  /// Returns once the server is ready. The first start moves to another port if its own has been taken.
  /// Throws Error, with the log.
  void start(const Command& command, const Readiness& is_ready);

  /// Sends the signal and returns once the server has ended. Does nothing if it is not running. Throws Error.
  void stop(int signal_number);

  /// Does nothing if the server is not running.
  void signal(int number);

  std::uint16_t port() const { return port_.number(); }
  const std::filesystem::path& directory() const { return directory_.path(); }

  /// Of all its runs.
  std::string log() const;

 private:
  /// Returns the log of a start that failed.
  std::optional<std::string> try_start(const Command& command, const Readiness& is_ready);

  std::filesystem::path log_file() const { return directory() / "server.log"; }

  std::string name_;
  os::TempDirectory directory_;
  net::ReservedPort port_;
  bool has_served_ = false;
  std::optional<os::Process> process_;  ///< Last, so that it ends before its directory goes.
};

}  // namespace freshet::sandbox
