#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "os/dialogue.h"

namespace freshet::audit {

struct StreamOptions {
  std::vector<std::string> arguments;
  Duration start_patience = std::chrono::seconds(60);
  Duration patience = std::chrono::seconds(10);  ///< For one value.
  std::size_t longest_reply = std::size_t{64} << 20;
  Duration rest = std::chrono::minutes(1);  ///< How long it is left alone once it has been given up.
  std::stop_token stop;
};

/// A decoder that stays alive between values, and speaks the protocol of docs/audit.md. It is started when it is first
/// needed, and again after each breakdown. Not thread-safe.
class StreamDecoder {
 public:
  /// It is given up at this many breakdowns within so many values.
  static constexpr std::size_t kMostBreakdowns = 10;
  static constexpr std::uint64_t kBreakdownWindow = 100;

  explicit StreamDecoder(StreamOptions options) : options_(std::move(options)) {}

  /// Throws FormatError, with a message that does not depend on the value, if only this value is lost. Throws
  /// ConfigError, whose message goes on from "the decoder", if it does not start or has been given up. Throws Stopped.
  std::string decode(std::string_view key, std::string_view value);

 private:
  struct Reply {
    bool ok = false;
    std::string text;
  };

  void start();
  Reply ask(std::string_view key, std::string_view value);

  /// Ends the process. Returns `what` it did, with what it last complained of.
  std::string end(std::string_view what);
  [[noreturn]] void give_up(std::string why);

  StreamOptions options_;
  std::optional<os::Dialogue> process_;
  std::uint64_t number_ = 0;
  std::deque<std::uint64_t> breakdowns_;  ///< The numbers of the latest values that ended in one.
  std::string refusal_;
  Instant refuses_until_;
};

}  // namespace freshet::audit
