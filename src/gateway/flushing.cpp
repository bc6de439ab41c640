#include "gateway/flushing.h"

#include "base/log.h"
#include "base/occasional_log.h"
#include "protocol/guard.h"
#include "rules/formats.h"

namespace freshet::gateway {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBatchTimeout = 10s;
constexpr Millis kTurn = 2s;

}  // namespace

Flushing::Flushing(redis::Backlog& backlog, rules::FlushTable table, const Routes& routes, Caches& caches,
                   OpenWriteSession open)
    : backlog_(backlog),
      table_(std::move(table)),
      routes_(routes),
      session_(1, [open = std::move(open)](Instant deadline) { return open(deadline, true); }),
      flusher_(backlog, *this, [&caches](std::span<const std::string> keys) { caches.invalidate(keys); }),
      report_(log_now_and_then("write-behind is waiting")),
      name_(protocol::new_lease()),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

std::string Flushing::obstacle() const {
  const std::lock_guard lock(mutex_);
  return obstacle_;
}

protocol::FlushMark Flushing::read_mark(const std::string& generation) {
  const Instant deadline = now() + kBatchTimeout;
  return session_.use(deadline,
                      [&](rules::WriteSession& session) { return table_.read(session, generation, deadline); });
}

void Flushing::commit(const protocol::FlushMark& from, const protocol::FlushMark& to,
                      std::span<const protocol::KeyWrite* const> writes) {
  const std::shared_ptr<const rules::Router> router = routes_.router();
  std::vector<rules::Write> statements;
  statements.reserve(writes.size());
  for (const protocol::KeyWrite* write : writes) {
    const rules::Match match = router->find(write->key);
    if (!match || match.key != write->key) throw protocol::Refused("no rule matches its key");
    statements.push_back(statement_for(*match.route, *write, rules::WriteStage::acknowledged));
  }
  const Instant deadline = now() + kBatchTimeout;
  // If the pool tries again after a commit that went through, the mark has moved.
  const auto transaction = [&](rules::WriteSession& session) {
    if (!table_.begin_move(session, from, to, deadline)) return false;
    const std::vector<rules::Written> written = session.run(statements);
    for (std::size_t index = 0; index < writes.size(); ++index) {
      if (written[index].matched || !writes[index]->value) continue;
      session.rollback();
      throw protocol::Refused("`write` matched no row");
    }
    session.commit();
    return true;
  };
  try {
    session_.use(deadline, transaction);
  } catch (const protocol::Refused&) {
    if (writes.size() > 1) throw;
    // This refusal would be final, and may be of a statement from before a migration. It is now prepared anew.
    session_.use(deadline, transaction);
  }
}

void Flushing::serve(const std::stop_token& stop) {
  while (sleep_unless_stopped(try_round(), stop)) {
  }
  for (const Instant end = now() + 2s; try_round() == Duration::zero() && now() < end;) {
  }
  give_up_turn();
}

Duration Flushing::try_round() {
  try {
    return round();
  } catch (const Error& error) {
    report_(error);
    // Another process may be able to reach the database.
    give_up_turn();
    return 250ms;
  }
}

void Flushing::give_up_turn() {
  try {
    backlog_.take_turn(name_, 1ms);
  } catch (const Error& error) {
    log::debug("the flusher's turn will run out by itself: {}", error.what());
  }
}

Duration Flushing::round() {
  if (now() >= next_review_) {
    std::string problem = backlog_.eviction_problem();
    if (!problem.empty()) report_(Error(problem));
    next_review_ = now() + 1s;
    const std::lock_guard lock(mutex_);
    obstacle_ = std::move(problem);
  }
  // Resting lets writes gather into a batch.
  constexpr Duration kGather = 25ms;
  const std::uint64_t waiting = backlog_.state().entries;
  if (waiting == 0 || !backlog_.take_turn(name_, kTurn)) return now() < last_work_ + 1s ? kGather : 100ms;
  last_work_ = now();
  return flusher_.step() < waiting ? Duration::zero() : kGather;
}

}  // namespace freshet::gateway
