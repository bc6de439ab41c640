#include "mysql/replication/snapshot_position.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "mysql/replication/binlog/place.h"

namespace freshet::mysql {

model::Offset SnapshotPosition::read() {
  std::uint64_t position = read_position();
  if (head_.last_checkpoint_end == 0) {
    read_events_up_to(position);
    if (head_.commit_ends.contains(position)) return binlog::offset_of(head_.file, position);
    if (head_.last_checkpoint_end == 0) return head_.checkpointed;
    // A commit of the file before may have put its own position beside this file's name. The checkpoint ends that.
    position = read_position();
    if (head_.last_checkpoint_end == 0) return 0;
  }
  const bool may_have_overtaken = position == head_.last_checkpoint_end && !head_.commit_ends.empty();
  return may_have_overtaken && !no_commit_waits() ? head_.checkpointed : binlog::offset_of(head_.file, position);
}

std::uint64_t SnapshotPosition::read_position() {
  const Result status = connection_.query("show session status like 'binlog\\_snapshot\\_%'");
  const std::string file = status.setting("binlog_snapshot_file");
  if (file != head_.file) head_ = {.file = file, .read = binlog::kFirstPosition};
  return parse_integer<std::uint64_t>(status.setting("binlog_snapshot_position")).value_or(0);
}

void SnapshotPosition::read_events_up_to(std::uint64_t position) {
  // Commits wait while the server reads, so it is asked for a few at a time.
  constexpr std::size_t kPage = 64;
  // It takes the name only as a plain string.
  std::string name;
  for (const char byte : head_.file) name.append(byte == '\'' || byte == '\\' ? 2 : 1, byte);
  while (head_.read < position) {
    const Result events =
        connection_.query(fmt::format("show binlog events in '{}' from {} limit {}", name, head_.read, kPage));
    for (std::size_t row = 0; row < events.rows.size(); ++row) {
      const std::string type = events.text(row, 2);
      // Since 11.4 an event in the middle of a transaction may not say where it ends.
      const std::uint64_t end = events.number(row, 4);
      head_.read = std::max(end, events.number(row, 1));
      if (type == "Xid" || type == "XA_prepare" || type.starts_with("Query")) head_.commit_ends.insert(end);
      if (type != "Binlog_checkpoint") continue;
      head_.checkpointed = binlog::offset_of(events.text(row, 5), binlog::kFirstPosition);
      if (head_.checkpointed != binlog::offset_of(head_.file, binlog::kFirstPosition)) continue;
      head_.last_checkpoint_end = end;
      return;
    }
    if (events.rows.size() < kPage) return;
  }
}

// A commit that the checkpoint has overtaken takes the position back when it becomes visible. Only the wait for a
// replica keeps it from that for longer than a moment.
bool SnapshotPosition::no_commit_waits() {
  constexpr Duration kMoment = Millis(250);
  const Result waiting = connection_.query("show global status like 'Rpl\\_semi\\_sync\\_master\\_wait\\_sessions'");
  if (!waiting.rows.empty() && waiting.number(0, 1) > 0) {
    head_.no_waiter_since.reset();
    return false;
  }
  if (!head_.no_waiter_since) head_.no_waiter_since = now();
  return now() >= *head_.no_waiter_since + kMoment;
}

}  // namespace freshet::mysql
