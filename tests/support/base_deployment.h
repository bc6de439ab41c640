#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/watermark.h"
#include "os/poll_until.h"
#include "os/process.h"
#include "os/temp_directory.h"
#include "redis/client/connection.h"
#include "sandbox/redis_server.h"

namespace freshet::support {

using Keys = std::vector<std::string>;

/// Only a test that is about to fail waits this long.
inline constexpr Duration kPatience = std::chrono::seconds(60);

/// A [[cache]] table. `on` is what goes between its brackets; the second delete is off unless `more` sets it.
std::string rule(const std::string& key, const std::string& on, const std::string& more = "delete_again = '0s'");

/// Runs a `freshet` command to its end.
os::Finished run_freshet(const Keys& arguments, const std::filesystem::path& directory = {},
                         Duration patience = kPatience);
/// Returns its output. Throws Error unless it succeeds.
std::string succeed_in(const std::filesystem::path& directory, const Keys& arguments);

/// A running `freshet` command.
class Background {
 public:
  Background(const std::vector<std::string>& arguments, const std::filesystem::path& directory);
  ~Background();

  /// Its stdout and stderr so far.
  std::string log() const;
  bool logs(const std::string& text) const;

  /// Sends SIGTERM and returns the exit status.
  int stop();
  /// Sends SIGHUP, and returns the line that the log has for it.
  std::string reload();
  void kill();
  os::Process& process() { return process_; }

 private:
  os::TempDirectory output_;
  os::Process process_;
  std::optional<int> status_;
};

/// What a deployment has whatever its database: a Redis, a config, and the real binary. What cannot be done throws; a
/// follower that does not stop cleanly fails the test.
class BaseDeployment {
 public:
  BaseDeployment(const sandbox::RedisOptions& options, int redis_database);
  virtual ~BaseDeployment() = default;

  sandbox::RedisServer redis;
  std::string source_url;
  std::string redis_url;
  std::string source_settings;  ///< Further lines of [source].
  std::string redis_settings;

  redis::Connection& cache();

  const std::filesystem::path& directory() const { return directory_.path(); }
  void configure(const std::string& rules);
  os::Finished freshet(const Keys& arguments) const { return run_freshet(arguments, directory(), 2 * kPatience); }

  /// Runs a command that must succeed, and returns its output.
  std::string succeed(const Keys& arguments) const { return succeed_in(directory(), arguments); }
  void sync() const { succeed({"sync", "--timeout", "60s"}); }
  /// The same wait, for loops: under the sanitizers a process takes longer to start than the follower to catch up.
  void sync_in_process() const;

  /// Fails the test unless `sync` times out, and gives `reason`.
  void expect_sync_to_time_out(const std::string& reason = "timed out", const std::string& timeout = "300ms") const;

  /// The problems that `status` lists, a line each.
  std::string problems() const;
  /// Waits until `status` lists a problem with `text`.
  bool reports(const std::string& text) const;

  void start(const std::vector<std::string>& flags = {});
  Background& follower() { return *follower_; }

  /// Stops the follower, and waits until the server has let go of it.
  void stop();

  /// Configures, sets up, starts and syncs.
  void follow(const std::string& rules);

  void put(const Keys& keys);

  /// All keys but Freshet's own, sorted.
  Keys keys();

  /// Caches `cached`, runs `statements`, syncs, and returns those of the keys that have gone, in their order.
  Keys gone_after(const std::string& statements, const Keys& cached);
  Keys missing(const Keys& keys);
  model::Watermark watermark();

  /// Returns once the follower's index of keys serves every rule that needs it, and has `keys` keys with their parents.
  void await_index(std::size_t keys) const;

 protected:
  virtual void execute(const std::string& statements) = 0;
  virtual bool has_leader() = 0;

  /// A deployment calls this while its database still runs.
  void end_follower() { follower_.reset(); }
  void forget_cache() { cache_.reset(); }

 private:
  os::TempDirectory directory_;
  std::optional<redis::Connection> cache_;
  std::optional<Background> follower_;
};

template <class Condition>
bool eventually(Condition condition) {
  return os::poll_until(condition, kPatience);
}

}  // namespace freshet::support
