#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/config.h"
#include "base/time.h"

namespace freshet::app {

/// The process's exit status. A command may also throw Error.
enum class Outcome { fine = 0, finding = 1, unusable = 2 };

struct InitOptions {
  std::string source_url;
  std::string redis_url = "redis://127.0.0.1:6379/0";
};

struct RunOptions {
  bool dry_run = false;
  bool keep_existing = false;
  bool watch = false;
};

struct DemoOptions {
  bool mysql = false;
  bool once = false;
};

/// A rule and its servers, given on the command line in place of a config.
struct OneLineRule {
  std::string source_url;
  std::string redis_url;
  std::string key;
  std::string load;
  std::string format = "text";
  std::string path;
  std::string decoder;
  std::string ttl = "10m";
};

struct AuditOptions {
  std::vector<std::string> rules;  ///< Empty: all.
  bool json = false;
  bool repair = false;
  std::size_t sample = 0;
  std::optional<std::uint32_t> rate;
  std::string grace = "1s";
  bool watch = false;
  std::vector<std::string> ages;  ///< Empty: the usual ones.
};

struct DeadLetterOptions {
  std::string action = "list";  ///< Or "retry", "drop" or "skip".
  std::vector<std::string> ids;
  bool all = false;
  bool force = false;
  bool json = false;
};

// Results go to stdout, logs and progress to stderr.
Outcome init_command(const InitOptions& options);
Outcome check_command(const Config& config);
Outcome setup_command(const Config& config, bool print);
Outcome teardown_command(const Config& config);
Outcome run_command(const Config& config, const RunOptions& options);
Outcome sync_command(const Config& config, Millis timeout);
Outcome status_command(const Config& config, bool json);
Outcome purge_command(const Config& config, const std::string& rule);
Outcome warm_command(const Config& config, const std::string& name, std::uint32_t rate);
Outcome audit_command(const Config& config, const AuditOptions& options);
Outcome audit_command(const OneLineRule& rule, const AuditOptions& options);
Outcome dead_letters_command(const Config& config, const DeadLetterOptions& options);
Outcome demo_command(const DemoOptions& options);

}  // namespace freshet::app
