#include "mysql/replication/visibility.h"

#include <algorithm>

#include "mysql/replication/positions.h"

namespace freshet::mysql {

using model::TransactionId;

bool Visibility::has_ended(TransactionId transaction) const {
  if (transaction < visible_offsets_.known()) return true;
  const auto gtid = witnesses_.gtids.find(transaction);
  return gtid != witnesses_.gtids.end() && executed_.contains(gtid->second);
}

std::vector<bool> Visibility::visible(std::span<const TransactionId> transactions) {
  // In a backlog one answer does for thousands of commits.
  bool by_gtid = false;
  bool by_offset = false;
  for (const TransactionId id : transactions) {
    if (!has_ended(id)) (witnesses_.gtids.contains(id) ? by_gtid : by_offset) = true;
  }
  if (by_gtid) executed_ = binlog::GtidSet(connection_.query("select @@global.gtid_executed").text(0, 0));
  if (by_offset) visible_offsets_.advance(transactions.back() + 1);

  const std::set<TransactionId> unfinished = unfinished_xa_commits();
  std::vector<bool> result;
  for (const TransactionId id : transactions) result.push_back(has_ended(id) && !unfinished.contains(id));
  std::erase_if(witnesses_.gtids, [&](const auto& entry) {
    return has_ended(entry.first) && std::ranges::binary_search(transactions, entry.first);
  });
  return result;
}

// MariaDB commits an XA transaction's rows only after it has moved its snapshot position past the commit.
std::set<TransactionId> Visibility::unfinished_xa_commits() {
  std::map<std::string, model::Offset>& commits = witnesses_.xa_commits;
  if (connection_.flavour() == Flavour::mysql) commits.clear();
  if (commits.empty()) return {};
  const Result prepared = connection_.query("xa recover");
  std::set<TransactionId> unfinished;
  for (std::size_t row = 0; row < prepared.rows.size(); ++row) {
    const std::string both = prepared.text(row, 3);
    const std::size_t cut = std::min<std::size_t>(prepared.number(row, 1), both.size());
    const auto commit = commits.find(binlog::xid_text(prepared.number(row, 0), both.substr(0, cut), both.substr(cut)));
    if (commit != commits.end()) unfinished.insert(commit->second);
  }
  std::erase_if(commits, [&](const auto& commit) { return !unfinished.contains(commit.second); });
  return unfinished;
}

model::Offset Visibility::settle(const std::stop_token& stop) {
  const model::Offset end = log_end(connection_.query(log_status_statement(connection_)));
  const Instant deadline = now() + std::chrono::seconds(10);
  for (Duration pause = Micros(200); visible_offsets_.advance() < end;
       pause = std::min<Duration>(2 * pause, Millis(20))) {
    if (now() > deadline) throw Error("a commit is in the binlog but still not visible. Does it wait for a replica?");
    if (!sleep_unless_stopped(pause, stop)) throw Stopped();
  }
  return visible_offsets_.known();
}

}  // namespace freshet::mysql
