#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "audit/options.h"
#include "base/time.h"
#include "config/config.h"
#include "daemon/following.h"
#include "lab/demo/demo.h"

namespace freshet::cli {

/// The process's exit status. A command may also throw Error.
enum class ExitStatus { fine = 0, finding = 1, unusable = 2 };

struct InitOptions {
  std::string source_url;
  std::string redis_url = "redis://127.0.0.1:6379/0";
};

struct RunOptions {
  bool dry_run = false;
  daemon::FollowingOptions following;
};

struct ExplainOptions {
  std::optional<std::string> key;
  std::string rule;
  std::string sql;
  bool json = false;
};

struct DeadLetterOptions {
  std::string action = "list";  ///< Or "retry", "drop" or "skip".
  std::vector<std::string> ids;
  bool all = false;
  bool force = false;
  bool json = false;
};

// Results go to stdout, logs and progress to stderr.
ExitStatus init_command(const InitOptions& options);
ExitStatus check_command(const config::Config& config);
ExitStatus explain_command(const config::Config& config, const ExplainOptions& options);
ExitStatus setup_command(const config::Config& config, bool print);
ExitStatus teardown_command(const config::Config& config);
ExitStatus run_command(const std::function<config::Config()>& load_config, const RunOptions& options);
ExitStatus sync_command(const config::Config& config, Millis timeout);
ExitStatus status_command(const config::Config& config, bool json);
ExitStatus purge_command(const config::Config& config, const std::string& rule);
ExitStatus warm_command(const config::Config& config, const std::string& name, std::uint32_t rate);
ExitStatus audit_command(const config::Config& config, const audit::AuditOptions& options);
ExitStatus audit_command(const audit::OneLineRule& rule, const audit::AuditOptions& options);
ExitStatus dead_letters_command(const config::Config& config, const DeadLetterOptions& options);
ExitStatus demo_command(const lab::DemoOptions& options);

}  // namespace freshet::cli
