#include "write_behind/flush_worker.h"

#include <algorithm>

#include "base/log.h"
#include "base/occasional_log.h"
#include "base/text.h"
#include "model/guard.h"
#include "rules/formats/formats.h"

namespace freshet::write_behind {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBatchTimeout = 10s;
constexpr Millis kTurn = 2s;

template <class Failure>
Failure failure_at(std::optional<std::size_t> place, const char* message) {
  Failure failure(message);
  failure.place = place;
  return failure;
}

/// Throws WriteFailed if one of the writes is to blame.
void run_and_commit(db::WriteSession& session, std::span<const db::Write> statements,
                    std::span<const model::BacklogEntry* const> writes) {
  std::size_t matched = 0;
  try {
    const std::vector<db::Written> written = session.run(statements);
    while (matched < writes.size() && (written[matched].matched || !writes[matched]->write.value)) ++matched;
    matched == writes.size() ? session.commit() : session.rollback();
  } catch (const ConnectionError&) {
    throw;
  } catch (const Error& error) {
    if (writes.empty()) throw Error(error.what());
    const auto [place, by_lock] = session.failure();
    if (dynamic_cast<const model::Refused*>(&error) != nullptr) throw failure_at<model::Refused>(place, error.what());
    auto blocked = failure_at<model::Blocked>(place, error.what());
    blocked.by_lock = by_lock;
    throw model::Blocked(blocked);
  }
  if (matched < writes.size()) throw failure_at<model::Refused>(matched, "`write` matched no row");
}

}  // namespace

FlushWorker::FlushWorker(redis::Backlog& backlog, FlushTable table, const cache::RouterCache& routes,
                         cache::ReadThroughCache& cache, cache::OpenWriteSession open)
    : backlog_(backlog),
      table_(std::move(table)),
      routes_(routes),
      session_(1, [open = std::move(open)](Instant deadline) { return open(deadline, true); }),
      flusher_(
          backlog, *this, clock_, [&cache](std::span<const std::string> keys) { cache.invalidate(keys); },
          std::bind_front(&FlushWorker::footprint_of, this)),
      report_(log_now_and_then("write-behind is waiting")),
      name_(model::new_lease()),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

std::string FlushWorker::obstacle() const {
  const std::lock_guard lock(mutex_);
  return obstacle_;
}

model::FlushMark FlushWorker::read_mark(const std::string& generation) {
  const Instant deadline = now() + kBatchTimeout;
  return session_.use(deadline, [&](db::WriteSession& session) {
    session.hurry(false);
    return table_.read(session, generation, deadline);
  });
}

Footprint FlushWorker::footprint_of(const model::KeyPattern& keys) {
  // Only a flusher with a write that has failed asks this.
  if (!constraints_) {
    const Instant deadline = now() + kBatchTimeout;
    constraints_ = session_.use(
        deadline, [&](db::WriteSession& session) { return Constraints::read(session, table_.dialect(), deadline); });
  }
  return constraints_->widen(footprints_->of(keys));
}

db::Write FlushWorker::statement_of(const model::BacklogEntry& entry) const {
  // A gateway that has just been given the rule can flush it.
  constexpr Millis kTimeToReload = 3s;
  const rules::Match match = footprints_->router()->find(entry.write.key);
  if (match.is_guess()) throw model::Blocked(match.refusal);
  const bool is_ours = match && match.key == entry.write.key;
  if ((!is_ours || !match.rule().writes_sql()) && round_began_ < Millis(entry.id.millis) + kTimeToReload)
    throw Error(fmt::format("no rule of this gateway writes {}", quoted(entry.write.key)));
  if (!is_ours) throw model::Refused("no rule matches its key");
  return statement_for(*match.route, entry.write, rules::WriteStage::acknowledged);
}

void FlushWorker::commit(const model::FlushMark& from, const model::FlushMark& to,
                         std::span<const model::BacklogEntry* const> writes, bool hurried) {
  std::vector<db::Write> statements;
  statements.reserve(writes.size());
  try {
    for (const model::BacklogEntry* entry : writes) statements.push_back(statement_of(*entry));
  } catch (model::WriteFailed& error) {
    error.place = statements.size();
    throw;
  }
  const Instant deadline = now() + kBatchTimeout;
  // If the pool tries again after a commit that went through, the mark has moved.
  const auto transaction = [&](db::WriteSession& session) {
    session.hurry(hurried);
    if (!table_.begin_move(session, from, to, deadline)) return false;
    run_and_commit(session, statements, writes);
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
  while (true) {
    const std::optional<Duration> rest = try_round();
    // No client may hurry the next try at a server that is failing.
    if (!(rest ? bell_.rest(*rest, stop) : sleep_unless_stopped(250ms, stop))) break;
  }
  for (const Instant end = now() + 2s; try_round() == Duration::zero() && now() < end;) {
  }
  if (footprints_) give_up_turn();
}

std::optional<Duration> FlushWorker::try_round() {
  try {
    return round();
  } catch (const Error& error) {
    report_(error);
    // Another process may be able to reach the database.
    give_up_turn();
    return std::nullopt;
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
  std::shared_ptr<const rules::Router> router = routes_.router();
  const auto writes_behind = [](const auto& route) { return route && route->rule().writes_behind(); };
  if (!footprints_ && std::ranges::none_of(router->routes(), writes_behind)) return 250ms;
  if (!footprints_ || footprints_->router() != router) footprints_.emplace(std::move(router), table_.dialect());

  if (now() >= next_review_) {
    std::string problem = backlog_.eviction_problem();
    if (!problem.empty()) report_(Error(problem));
    next_review_ = now() + 1s;
    const std::lock_guard lock(mutex_);
    obstacle_ = std::move(problem);
  }
  constexpr Duration kGather = FlushBell::kGather;
  const redis::BacklogState state = backlog_.state();
  round_began_ = state.time;
  // Another process's writes ring no bell here.
  if (state.entries == 0 || !backlog_.take_turn(name_, kTurn)) return now() < last_work_ + 1s ? kGather : 100ms;
  constraints_.reset();
  const Flusher::Progress progress = flusher_.step();
  if (progress == Flusher::Progress::idle) return kGather;
  last_work_ = now();
  bell_.announce_batch();
  return progress == Flusher::Progress::more ? Duration::zero() : kGather;
}

}  // namespace freshet::write_behind
