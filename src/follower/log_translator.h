#pragma once

#include <span>
#include <vector>

#include "base/clock.h"
#include "db/database.h"
#include "follower/gate.h"
#include "follower/schema_watch.h"

namespace freshet::follower {

/// Is told what the log calls for, on the thread that reads it. It may empty the batch that it is given.
class KeySink {
 public:
  virtual ~KeySink() = default;

  /// Comes before the keys of the commits that have changed the schema.
  virtual void purge(const Purges& purges) = 0;

  /// The keys that the log itself gives, which need not wait for a slow `via` query.
  virtual void mapped(std::span<const model::Entry> entries, rules::InvalidationBatch& invalidations) = 0;

  /// Follows each mapped(), with the keys of the `via` queries added, if it has `looked_up` any.
  virtual void completed(std::span<const model::Entry> entries, rules::InvalidationBatch& invalidations,
                         bool looked_up) = 0;
};

struct TranslatorOptions {
  model::Offset from = 0;    ///< Where the log begins.
  bool traces = false;       ///< Each batch has an InvalidationTrace.
  bool each_change = false;  ///< Each change is a batch of its own.
  bool by_ancestor = false;  ///< See rules::InvalidationBatch.
};

/// Turns the log into keys: through the gate, past a review of the schema, and then by the rules and their queries.
class LogTranslator {
 public:
  /// What the arguments refer to must outlive this.
  LogTranslator(db::Database& database, db::ChangeLog& log, SchemaWatch& watch, const Clock& clock, KeySink& sink,
                const TranslatorOptions& options);

  /// Waits for the log no longer than until `deadline`, and tells the sink of what has become visible.
  /// Unless it `may_read`, it only waits, and looks again at the commits that are held.
  void step(Instant deadline, bool may_read = true);

  /// Earlier commits have come from the log.
  model::Offset read() const { return read_; }

  /// Earlier commits have passed the gate, and the sink has had their keys. It moves at the end of a step.
  model::Offset handled() const { return handled_; }

 private:
  void pass_gate(std::vector<model::Entry> entries);
  void translate(std::span<const model::Entry> entries);

  db::Database& database_;
  db::ChangeLog& log_;
  SchemaWatch& watch_;
  const Clock& clock_;
  KeySink& sink_;
  TranslatorOptions options_;

  Gate gate_;
  Duration gate_pause_{};
  Instant next_gate_ = Instant::max();
  model::Offset read_;
  model::Offset handled_;
};

}  // namespace freshet::follower
