#pragma once

#include <algorithm>

#include "base/error.h"
#include "base/time.h"

namespace freshet::db {

/// The time after which a server ends one session's statements. A query that the client merely hung up on would go on
/// there, and a locked table would soon use up the server's connections.
class LoadLimit {
 public:
  /// For the server's own refusal to arrive.
  static constexpr Duration kAnswerGrace = Millis(100);

  /// Calls `set(limit)` unless the last limit does for `deadline` too.
  template <class Set>
  void fit(Instant deadline, const Set& set) {
    // The statement that changes the limit runs under the old one.
    constexpr Millis kShortest{25};
    const Millis left =
        std::clamp<Millis>(std::chrono::floor<Millis>(deadline - now()), kShortest, std::chrono::days(1));
    // Most loads have about as much time as the last one, and so need no round trip for this.
    const Millis slack = std::min(Millis(25), left / 10);
    if (limit_ <= left && limit_ >= left - 2 * slack) return;
    set(left - slack);
    limit_ = left - slack;
  }

  /// How long the client should wait for a query that is sent now. Throws Overloaded if `deadline` has passed.
  static Instant answer_deadline(Instant deadline) {
    if (now() >= deadline) throw Overloaded("the deadline passed before the query could be sent");
    return deadline + kAnswerGrace;
  }

 private:
  Millis limit_{0};
};

}  // namespace freshet::db
