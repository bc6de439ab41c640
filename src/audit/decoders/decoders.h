#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "audit/decoders/stream_decoder.h"
#include "rules/rule.h"

namespace freshet::audit {

/// Runs rules' decoders. Rules that have the same one share its process, which ends with this object. Not thread-safe.
class Decoders {
 public:
  explicit Decoders(std::stop_token stop = {}) : stop_(std::move(stop)) {}

  /// An audit::Decode. A decoder that cannot be run, or that keeps breaking down, is a ConfigError. Throws Stopped.
  std::string operator()(const rules::Rule& rule, std::string_view key, std::string_view value);

 private:
  std::stop_token stop_;
  std::map<std::pair<std::string, std::string>, StreamDecoder> streams_;  ///< By decoder and interpreter.
};

}  // namespace freshet::audit
