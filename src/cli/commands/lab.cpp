#include "cli/commands/lab.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <system_error>

#include "base/log.h"
#include "base/output.h"
#include "cli/lab_plan.h"
#include "cli/stop_signal.h"
#include "config/url.h"
#include "lab/contenders/contenders.h"
#include "lab/lab.h"
#include "lab/reports/advice.h"
#include "lab/reports/reports.h"
#include "os/files.h"

namespace freshet::cli {
namespace {

/// On a terminal each line of progress replaces the last.
class LabProgress {
 public:
  LabProgress() = default;
  LabProgress(const LabProgress&) = delete;
  LabProgress& operator=(const LabProgress&) = delete;
  ~LabProgress() { std::fputs(wipe(), stderr); }

  void announce(const std::string& text) const { std::fputs((wipe() + text + '\n').c_str(), stderr); }

  void show(const std::string& part) const {
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now() - start_).count();
    std::fputs(fmt::format("{}[{:3} s] {}{}", wipe(), seconds, part, terminal_ ? '\r' : '\n').c_str(), stderr);
  }

 private:
  const char* wipe() const { return terminal_ ? "\033[K" : ""; }

  bool terminal_ = ::isatty(STDERR_FILENO) == 1;
  Instant start_ = now();
};

/// Losing the terminal, or the reader of a pipe, must not leave a slot on a user's server.
void survive_lost_output() {
  std::signal(SIGPIPE, SIG_IGN);
  if (std::signal(SIGHUP, [](int /*number*/) { ::kill(::getpid(), SIGTERM); }) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

/// It is found out before the minutes of work, and without harm to an earlier report.
void require_writable_report(const std::filesystem::path& file) {
  std::error_code ignored;
  const bool existed = std::filesystem::exists(std::filesystem::symlink_status(file, ignored));
  if (!std::ofstream(file, std::ios::app)) {
    throw ConfigError(fmt::format("--html: cannot write {}: {}. Name a file in a folder that you can write to.",
                                  quoted(file.string()), std::generic_category().message(errno)));
  }
  if (!existed) std::filesystem::remove(file, ignored);
}

lab::Results run_with_progress(const lab::LabPlan& plan, const LabFlags& flags, bool& left_behind) {
  lab::LabOptions options{.mysql = flags.mysql, .make_contender = lab::make_contender};
  if (flags.source_url) {
    options.source_url = trim(config::expand_variables(*flags.source_url));
    options.redis_url = trim(config::expand_variables(flags.redis_url.value_or("")));
    config::check_source_url(options.source_url);
  }
  const StopSignal signal;
  survive_lost_output();
  const LabProgress progress;
  options.announce = [&progress](const std::string& text) { progress.announce(text); };
  options.progress = [&progress](const std::string& part) { progress.show(part); };
  options.stop = signal.token();
  return lab::run_lab(plan, options, left_behind);
}

}  // namespace

ExitStatus lab_command(const LabFlags& flags, bool verbose) {
  const lab::LabPlan plan = plan_lab(flags);
  if (flags.html) require_writable_report(*flags.html);
  // The races give the follower cause to warn.
  if (!verbose) log::set_level(log::Severity::error);
  bool left_behind = false;
  const lab::Results results = run_with_progress(plan, flags, left_behind);

  if (flags.html) os::write_file(*flags.html, lab::html_report(results));
  if (flags.json) {
    print_text(lab::json_report(results));
  } else {
    print_text(flags.explain.empty() ? lab::text_report(results) : lab::explanation(results));
  }
  const std::optional<lab::Advice> advice = lab::advise(results);
  return left_behind || (advice && advice->candidates.empty()) ? ExitStatus::finding : ExitStatus::fine;
}

}  // namespace freshet::cli
