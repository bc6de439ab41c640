#include "sandbox/server_process.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "os/files.h"
#include "os/poll_until.h"

namespace freshet::sandbox {
namespace {

constexpr std::chrono::seconds kServerPatience(60);
constexpr int kPortsToTry = 5;

}  // namespace

void ServerProcess::start(const Command& command, const Readiness& is_ready) {
  if (process_ && !process_->wait({})) throw Error(fmt::format("{} is already running.", name_));
  for (int attempt = 1; const std::optional<std::string> failure = try_start(command, is_ready); ++attempt) {
    // The reservation does not keep out a program that asks for this very port.
    const bool port_was_taken = failure->find("Address already in use") != std::string::npos;
    if (!port_was_taken || has_served_ || attempt == kPortsToTry) {
      throw Error(fmt::format("{} did not start. Its log:\n{}", name_, trim(*failure)));
    }
    port_ = net::ReservedPort();
  }
  has_served_ = true;
}

std::optional<std::string> ServerProcess::try_start(const Command& command, const Readiness& is_ready) {
  os::ProcessOptions options = command(port());
  options.directory = directory();
  options.stdout_file = options.stderr_file = log_file();
  options.environment["LC_ALL"] = "C";  // The log is read here, so it must be in English.
  const std::size_t logged_before = log().size();
  os::Process& process = process_.emplace(options);
  bool ready = false;
  os::poll_until(
      [&] {
        ready = is_ready(process.pid(), log().substr(logged_before));
        return ready || process.wait({});
      },
      kServerPatience);
  if (ready) return std::nullopt;
  process_.reset();
  return log().substr(logged_before);
}

void ServerProcess::stop(int signal_number) {
  if (!process_) return;
  process_->signal(signal_number);
  process_->signal(SIGCONT);
  const bool ended = process_->wait(kServerPatience).has_value();
  process_.reset();
  if (!ended) {
    throw Error(fmt::format("{} did not stop within {}. Its log:\n{}", name_, format_duration(kServerPatience), log()));
  }
}

void ServerProcess::signal(int number) {
  if (process_) process_->signal(number);
}

std::string ServerProcess::log() const {
  return os::read_file(log_file());
}

}  // namespace freshet::sandbox
