#include "mysql/replication/transaction_assembler.h"

#include <utility>

namespace freshet::mysql {

using model::Change;

void TransactionAssembler::begin(binlog::Begin transaction) {
  release(preparing_);
  transaction_ = std::move(transaction);
}

void TransactionAssembler::add(Change change) {
  const std::size_t weight = change.weight();
  if (!transaction_.xa) {
    entry().changes.push_back(std::move(change));
    weight_ += weight;
    return;
  }
  preparing_.changes.push_back(std::move(change));
  preparing_.weight += weight;
  waiting_weight_ += weight;
  if (waiting_weight_ > capacity_) preparing_.changes = model::as_overflow(release(preparing_).changes);
}

void TransactionAssembler::note_schema_change(const std::vector<std::string>& redefined) {
  model::Entry& current = entry();
  current.schema_changed = true;
  current.redefined.insert(current.redefined.end(), redefined.begin(), redefined.end());
}

void TransactionAssembler::add_to_prepared(const std::vector<Change>& changes) {
  const auto add_to = [&changes](Waiting& waiting) {
    waiting.changes.insert(waiting.changes.end(), changes.begin(), changes.end());
  };
  if (transaction_.xa) add_to(preparing_);
  for (auto& [xid, waiting] : prepared_) add_to(waiting);
}

void TransactionAssembler::prepare(const binlog::Prepare& prepare) {
  transaction_.xa = false;
  // The XID is in use again, so its last commit has ended.
  witnesses_.xa_commits.erase(prepare.xid);
  Waiting& waiting = prepared_[prepare.xid];
  release(waiting);
  waiting = std::exchange(preparing_, {});
  if (prepare.commits) resolve({prepare.xid, true});
}

bool TransactionAssembler::resolve(const binlog::Resolve& resolve) {
  transaction_.xa = false;
  auto known = prepared_.extract(resolve.xid);
  if (known) {
    for (Change& change : release(known.mapped()).changes) {
      // A statement that was logged as text may have written to a table that cannot roll back.
      if (resolve.commits || change.kind == Change::Kind::unlogged) add(std::move(change));
    }
  }
  const bool has_entry = !entries_.empty() && entries_.back().commit == transaction_.offset;
  if (resolve.commits && (has_entry || !known)) witnesses_.xa_commits[resolve.xid] = transaction_.offset;
  return known || !resolve.commits;
}

model::TransactionId TransactionAssembler::witnessed() {
  if (transaction_.gtid) witnesses_.gtids[transaction_.offset] = *transaction_.gtid;
  return transaction_.offset;
}

std::vector<model::Entry> TransactionAssembler::take() {
  weight_ = 0;
  return std::exchange(entries_, {});
}

model::Entry& TransactionAssembler::entry() {
  if (entries_.empty() || entries_.back().commit != transaction_.offset) {
    entries_.push_back({.transaction = witnessed(), .commit = transaction_.offset, .time = transaction_.time});
    weight_ += sizeof(model::Entry);
  }
  return entries_.back();
}

TransactionAssembler::Waiting TransactionAssembler::release(Waiting& waiting) {
  waiting_weight_ -= waiting.weight;
  return std::exchange(waiting, {});
}

}  // namespace freshet::mysql
