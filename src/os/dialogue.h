#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include "net/descriptor.h"
#include "os/process.h"

namespace freshet::os {

/// A Process that is talked to over its stdin and stdout. It never raises SIGPIPE. Not thread-safe.
///
/// Calls throw Stopped, or FormatError with what the program did, such as "ended". It is of no more use after either.
class Dialogue {
 public:
  /// `options`' files are not used. Throws Error if the program cannot be started.
  Dialogue(const ProcessOptions& options, std::stop_token stop);

  void send(std::string_view bytes, Instant deadline);
  std::string receive(std::size_t size, Instant deadline);

  /// Without its line break.
  std::string receive_line(std::size_t longest, Instant deadline);

  /// Whether more has come than was asked for.
  bool has_unread() const { return !unread_.empty(); }

  /// The end of what it has printed to stderr, on one line.
  std::string last_complaint();

 private:
  struct Pipe {
    Pipe();
    net::Descriptor reader;
    net::Descriptor writer;
  };

  /// Returns after a short time, or once output has come or, if `sending`, its input has room.
  void await(bool sending, Instant deadline);
  void read_errors();

  std::stop_token stop_;
  Pipe input_;  ///< Its reader stays open here, so that a write to a program that has ended raises no signal.
  Pipe output_;
  Pipe errors_;
  Process process_;
  std::string unread_;
  std::string complaint_;
};

}  // namespace freshet::os
