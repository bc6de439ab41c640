#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/time.h"

namespace freshet::postgres {

/// Says how long a reader that has emptied the walsender's socket should leave it alone. It does no I/O.
///
/// The server sends each change by itself, and while the reader keeps up, most of the server's time goes into a packet
/// for each. Once they lie unread, TCP holds the next ones back and sends them in large segments.
class Gathering {
 public:
  /// A message of `bytes` has come, which the server `sent` by its clock `lag` after the commit.
  void note_message(Micros sent, Micros lag, std::size_t bytes) {
    behind_ = lag > kBehindAfter;
    if (!behind_ || sent > overdue_.last_sent + kSilence) overdue_ = {};
    if (behind_) overdue_ = {overdue_.messages + 1, overdue_.bytes + bytes, sent};
    ++in_transaction_;
  }

  /// The last message was a commit. Where all look late, as on a subscriber, small ones must not add up to a long
  /// pause.
  void note_commit() { in_transaction_ = 0; }

  bool in_flood() const { return overdue_.messages >= kFlood; }

  /// There is none until the next message.
  Duration take_pause() {
    if (!std::exchange(behind_, false)) return {};
    return in_flood() && in_transaction_ >= kFlood && overdue_.bytes < overdue_.messages * kWideRow ? kLongPause
                                                                                                    : kShortPause;
  }

 private:
  struct Run {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
    Micros last_sent{0};
  };

  static constexpr Duration kBehindAfter = Millis(20);
  static constexpr Duration kSilence = Millis(200);
  static constexpr Duration kShortPause = Millis(2);
  /// TCP holds packets back only after thousands. A flood has by then taken longer than this already.
  static constexpr Duration kLongPause = Millis(50);
  static constexpr std::uint64_t kFlood = 20'000;
  /// These would fill the sockets' buffers early in a long pause, and the server would stand still.
  static constexpr std::uint64_t kWideRow = 512;

  Run overdue_;                       ///< With no prompt message, and no silence, between them.
  std::uint64_t in_transaction_ = 0;  ///< Messages.
  bool behind_ = false;
};

}  // namespace freshet::postgres
