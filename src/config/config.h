#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/gateway_options.h"
#include "redis/client/endpoint.h"
#include "rules/rule.h"

namespace freshet::config {

/// The config file, checked as far as it can be without a server.
struct Config {
  std::string source_url;  ///< With variables expanded, so it may hold a password.
  std::vector<std::string> replicas;
  std::string name = "freshet";
  /// The follower raises an alarm while its slot retains more log than this.
  std::uint64_t retention_alarm = std::uint64_t{1} << 30;
  /// Whether PostgreSQL may keep log for the slot without limit.
  bool allow_unbounded_slot = false;
  /// The user's word that MySQL or MariaDB is never run without its binlog, so a clean restart keeps the cache.
  bool trust_clean_restart = false;
  std::string redis_url;  ///< As `source_url`.
  redis::Endpoint redis;
  /// The most keys a second that sweeps scan.
  std::uint32_t sweep_rate = 200'000;
  /// The most bytes that the follower's index of keys takes. Zero turns the index off.
  std::size_t index_memory = std::size_t{512} << 20;
  std::optional<GatewayOptions> gateway;
  std::optional<Listen> http;
  rules::Rules rules;
  std::shared_ptr<const db::MemoSettings> memo;  ///< Null without [memo].
  /// One message, with file and line, for each valid setting that has no effect.
  std::vector<std::string> unused;
  std::string text_digest;  ///< Of the file.
};

enum class NeedsRules : bool { no, yes };

/// Throws ConfigError, which names the file, the line and the fix.
Config load_config(const std::filesystem::path& file, NeedsRules needs_rules = NeedsRules::yes);

/// The same for a file's text. `file_name` is for messages.
Config parse_config(std::string_view text, std::string_view file_name, NeedsRules needs_rules = NeedsRules::yes);

}  // namespace freshet::config
