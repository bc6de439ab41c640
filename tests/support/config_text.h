#pragma once

#include <string>

#include "config/config.h"
#include "support/refusal.h"

namespace freshet::support {

// Two lines, two lines and three lines: a setting appended to all three is on line 8.
inline const std::string kSourceSection = "[source]\nurl = \"postgres://db/shop\"\n";
inline const std::string kRedisSection = "[redis]\nurl = \"redis://cache\"\n";
inline const std::string kItemRule = "[[cache]]\nkey = \"item:{id}\"\non = [\"item\"]\n";
inline const std::string kSmallestConfig = kSourceSection + kRedisSection + kItemRule;

inline config::Config config_of(const std::string& text) {
  return config::parse_config(text, "f.toml");
}

inline std::string config_refusal(const std::string& text) {
  return refusal_of([&] { config_of(text); });
}

}  // namespace freshet::support
