#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/change.h"
#include "mysql/replication/binlog/decoder.h"

namespace freshet::mysql {

/// What the log has said that can tell whether a transaction is visible. Whoever finds that it is removes it.
struct Witnesses {
  std::map<model::Offset, binlog::Gtid> gtids;
  std::map<std::string, model::Offset> xa_commits;  ///< By the XID.
};

/// Gathers changes into batches. Those of an XA transaction are logged when it is prepared, and wait here until it
/// commits. A transaction's id is its offset.
class TransactionAssembler {
 public:
  /// `witnesses` must outlive this. Past `capacity` bytes, waiting changes shrink as those of a Gate do.
  explicit TransactionAssembler(Witnesses& witnesses, std::size_t capacity = std::size_t{16} << 20)
      : witnesses_(witnesses), capacity_(capacity) {}

  void begin(binlog::Begin transaction);
  void add(model::Change change);

  /// See model::Entry::redefined.
  void note_schema_change(const std::vector<std::string>& redefined);

  /// Adds them to each XA transaction that has yet to commit.
  void add_to_prepared(const std::vector<model::Change>& changes);

  void prepare(const binlog::Prepare& prepare);

  /// Returns false if it commits changes that were logged before this began to read.
  bool resolve(const binlog::Resolve& resolve);

  /// The current transaction, whose witnesses are noted.
  model::TransactionId witnessed();

  /// The size of the batch so far.
  std::size_t weight() const { return weight_; }

  std::vector<model::Entry> take();

 private:
  struct Waiting {
    std::vector<model::Change> changes;
    std::size_t weight = 0;
  };

  model::Entry& entry();
  Waiting release(Waiting& waiting);

  Witnesses& witnesses_;
  std::size_t capacity_;
  binlog::Begin transaction_;
  std::vector<model::Entry> entries_;
  std::size_t weight_ = 0;
  Waiting preparing_;
  std::map<std::string, Waiting> prepared_;
  std::size_t waiting_weight_ = 0;
};

}  // namespace freshet::mysql
