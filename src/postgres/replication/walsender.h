#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/position.h"
#include "postgres/client/connection.h"
#include "postgres/client/copy.h"

namespace freshet::postgres {

/// A replication connection, and the messages that frame the log on it. Calls throw as Connection's do, and
/// FormatError. Not thread-safe.
class Walsender {
 public:
  enum class Slot {
    own,   ///< It is lost to a process that sends no status for db::kLeaderSilence.
    copy,  ///< A temporary one, which leaves the slot itself alone.
  };

  struct Message {
    std::optional<std::string_view> log;  ///< For the Decoder, and valid until the next call. A keepalive has none.
    Micros sent{0};                       ///< By the server's clock, since the year 2000.
    model::Offset through = 0;            ///< Of a keepalive: all before this has been sent.
    bool wants_status = false;
  };

  /// Connects, by the deadline in `options`. `name` is the slot's and the publication's.
  Walsender(ConnectOptions options, std::string name, Slot slot);

  void start(model::Offset from);

  /// As start(), when this process has just closed a connection that held the slot.
  void take_over(model::Offset from);

  /// Nothing until receive() has brought all of one.
  std::optional<Message> next();
  bool receive(Instant deadline) { return connection_.receive(deadline); }

  /// The server may discard the log before `confirmed`. With `ping`, it answers.
  void send_status(model::Offset received, model::Offset confirmed, bool ping);

 private:
  Connection connection_;
  Copy copy_{connection_};
  std::string name_;
  Slot slot_;
};

/// Tells the errors that will come again at the same place in the log from those that may pass: throws LogBroken,
/// LogBusy or ConnectionError.
[[noreturn]] void throw_for_stream(const SqlError& error);

}  // namespace freshet::postgres
