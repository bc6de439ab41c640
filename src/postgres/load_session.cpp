#include "postgres/load_session.h"

#include <fmt/core.h>

#include <algorithm>

namespace freshet::postgres {
namespace {

/// For the server's own refusal to arrive.
constexpr Duration kAnswerGrace = Millis(100);

/// The statement that changes the limit runs under the old one.
constexpr Millis kShortestLimit{25};

}  // namespace

LoadSession::LoadSession(const ConnectOptions& options) : connection_(options) {
  // These are the application's queries, so they wait for locks, and see the rows, that its others do.
  connection_.execute("reset lock_timeout; reset row_security; set default_transaction_read_only = on");
}

void LoadSession::limit_statements(Instant deadline) {
  const Millis left =
      std::clamp<Millis>(std::chrono::floor<Millis>(deadline - now()), kShortestLimit, std::chrono::days(1));
  // Most loads have about as much time as the last one, and so need no round trip for this.
  const Millis slack = std::min(Millis(25), left / 10);
  if (statement_timeout_ <= left && statement_timeout_ >= left - 2 * slack) return;
  connection_.execute(fmt::format("set statement_timeout = {}", (left - slack).count()));
  statement_timeout_ = left - slack;
}

Result LoadSession::load(const std::string& sql, const std::vector<std::string>& parameters, Instant deadline) {
  if (now() >= deadline) throw Overloaded("the deadline passed before the query could be sent");
  connection_.set_deadline(deadline + kAnswerGrace);
  limit_statements(deadline);
  Result result = connection_.query(sql, parameters);
  if (connection_.in_transaction()) {
    // Every later load on this connection would read its old snapshot.
    connection_.execute("rollback");
    throw ConfigError("a load may not begin a transaction. Make it one query.");
  }
  return result;
}

}  // namespace freshet::postgres
