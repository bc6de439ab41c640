#include "write_behind/flush_worker.h"

#include "base/log.h"
#include "base/occasional_log.h"
#include "model/guard.h"
#include "rules/formats/formats.h"

namespace freshet::write_behind {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBatchTimeout = 10s;
constexpr Millis kTurn = 2s;

}  // namespace

FlushWorker::FlushWorker(redis::Backlog& backlog, FlushTable table, const cache::RouterCache& routes,
                         cache::ReadThroughCache& cache, cache::OpenWriteSession open)
    : backlog_(backlog),
      table_(std::move(table)),
      routes_(routes),
      session_(1, [open = std::move(open)](Instant deadline) { return open(deadline, true); }),
      flusher_(backlog, *this, [&cache](std::span<const std::string> keys) { cache.invalidate(keys); }),
      report_(log_now_and_then("write-behind is waiting")),
      name_(model::new_lease()),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

std::string FlushWorker::obstacle() const {
  const std::lock_guard lock(mutex_);
  return obstacle_;
}

model::FlushMark FlushWorker::read_mark(const std::string& generation) {
  const Instant deadline = now() + kBatchTimeout;
  return session_.use(deadline, [&](db::WriteSession& session) { return table_.read(session, generation, deadline); });
}

void FlushWorker::commit(const model::FlushMark& from, const model::FlushMark& to,
                         std::span<const model::KeyWrite* const> writes) {
  const std::shared_ptr<const rules::Router> router = routes_.router();
  std::vector<db::Write> statements;
  statements.reserve(writes.size());
  for (const model::KeyWrite* write : writes) {
    const rules::Match match = router->find(write->key);
    if (!match || match.key != write->key) throw model::Refused("no rule matches its key");
    statements.push_back(statement_for(*match.route, *write, rules::WriteStage::acknowledged));
  }
  const Instant deadline = now() + kBatchTimeout;
  // If the pool tries again after a commit that went through, the mark has moved.
  const auto transaction = [&](db::WriteSession& session) {
    if (!table_.begin_move(session, from, to, deadline)) return false;
    const std::vector<db::Written> written = session.run(statements);
    for (std::size_t index = 0; index < writes.size(); ++index) {
      if (written[index].matched || !writes[index]->value) continue;
      session.rollback();
      throw model::Refused("`write` matched no row");
    }
    session.commit();
    return true;
  };
  try {
    session_.use(deadline, transaction);
  } catch (const model::Refused&) {
    if (writes.size() > 1) throw;
    // This refusal would be final, and may be of a statement from before a migration. It is now prepared anew.
    session_.use(deadline, transaction);
  }
}

void FlushWorker::serve(const std::stop_token& stop) {
  while (sleep_unless_stopped(try_round(), stop)) {
  }
  for (const Instant end = now() + 2s; try_round() == Duration::zero() && now() < end;) {
  }
  give_up_turn();
}

Duration FlushWorker::try_round() {
  try {
    return round();
  } catch (const Error& error) {
    report_(error);
    // Another process may be able to reach the database.
    give_up_turn();
    return 250ms;
  }
}

void FlushWorker::give_up_turn() {
  try {
    backlog_.take_turn(name_, 1ms);
  } catch (const Error& error) {
    log::debug("the flusher's turn will run out by itself: {}", error.what());
  }
}

Duration FlushWorker::round() {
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

}  // namespace freshet::write_behind
