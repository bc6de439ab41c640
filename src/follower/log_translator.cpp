#include "follower/log_translator.h"

#include <algorithm>
#include <functional>

#include "follower/lookups.h"

namespace freshet::follower {
namespace {

// Most commits are visible within microseconds; one that waits for a synchronous standby can take any time.
constexpr Duration kFirstGatePause = Micros(100);
constexpr Duration kLongestGatePause = Millis(20);

}  // namespace

LogTranslator::LogTranslator(db::Database& database, db::ChangeLog& log, SchemaWatch& watch, const Clock& clock,
                             KeySink& sink, const TranslatorOptions& options)
    : database_(database),
      log_(log),
      watch_(watch),
      clock_(clock),
      sink_(sink),
      options_(options),
      gate_(std::bind_front(&db::Database::visible, &database), clock),
      read_(options.from),
      handled_(options.from) {}

void LogTranslator::step(Instant deadline, bool may_read) {
  deadline = std::min(deadline, next_gate_);
  model::Batch batch;
  if (may_read && !gate_.is_full()) {
    batch = log_.take(deadline);
  } else if (const Instant time = clock_.now(); time < deadline) {
    clock_.sleep(deadline - time);
  }
  if (!batch.entries.empty() || clock_.now() >= next_gate_) pass_gate(std::move(batch.entries));
  read_ = std::max(read_, batch.through);
  handled_ = std::min(read_, gate_.floor().value_or(read_));
}

void LogTranslator::pass_gate(std::vector<model::Entry> entries) {
  const std::optional<model::Offset> held_before = gate_.floor();
  const std::vector<model::Entry> visible = gate_.pass(std::move(entries));
  if (!visible.empty()) sink_.purge(watch_.review_for(visible));
  if (options_.each_change) {
    for (const model::Entry& entry : visible) {
      for (const model::Change& change : entry.changes) translate({{{.commit = entry.commit, .changes = {change}}}});
    }
  } else if (!visible.empty()) {
    translate(visible);
  }
  gate_pause_ = gate_.floor() == held_before ? std::min(2 * gate_pause_, kLongestGatePause) : kFirstGatePause;
  next_gate_ = gate_.floor() ? clock_.now() + gate_pause_ : Instant::max();
}

void LogTranslator::translate(std::span<const model::Entry> entries) {
  rules::InvalidationTrace trace;
  rules::InvalidationBatch invalidations{.trace = options_.traces ? &trace : nullptr,
                                         .by_ancestor = options_.by_ancestor};
  for (const model::Entry& entry : entries) {
    for (const model::Change& change : entry.changes) {
      if (options_.traces) trace.begin(change, entry.commit, entry.time);
      watch_.mapper().map(change, invalidations);
    }
  }
  const bool looks_up = !invalidations.lookups.empty();
  sink_.mapped(entries, invalidations);
  run_lookups(database_, watch_.mapper(), invalidations);
  sink_.completed(entries, invalidations, looks_up);
}

}  // namespace freshet::follower
