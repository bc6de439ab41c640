#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace freshet::audit {

/// A rule and its servers, given on the command line in place of a config.
struct OneLineRule {
  std::string source_url;
  std::string redis_url;
  std::string key;
  std::string load;
  std::string format = "text";
  std::string path;
  std::string decoder;
  std::string interpreter;
  bool stream = false;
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

}  // namespace freshet::audit
