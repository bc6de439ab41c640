#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>

#include "db/batch_queue.h"
#include "db/change_log.h"
#include "postgres/replication/catch_up.h"
#include "postgres/replication/decoder.h"
#include "postgres/replication/gathering.h"
#include "postgres/replication/walsender.h"

namespace freshet::postgres {

struct ReplicationOptions {
  ConnectOptions connect;
  std::string name;  ///< Of the slot and of the publication.
  model::Offset from = 0;
  bool on_copy = false;  ///< Read a temporary copy of the slot, and leave the slot itself alone.
  std::string gap;
};

/// The log, and the thread that reads it. That thread only decodes, and goes on answering the server
/// while the queue is full, so that a slow Redis does not cost the connection. A follower that is paused or cut off
/// does lose it, and with it the slot.
///
/// When it is far behind, a CatchUp reads the backlog, and a new connection holds the slot and waits at its end.
class ReplicationStream final : public db::ChangeLog {
 public:
  /// `confirmed` reads the slot's position; it is called once the slot is held, when nobody else can move it.
  /// Throws LogBusy, LogBroken or ConnectionError.
  ReplicationStream(const ReplicationOptions& options, const std::function<model::Offset()>& confirmed);
  ~ReplicationStream() override;

  model::Offset start() const override { return start_; }
  std::string gap() const override { return options_.gap; }
  model::Batch take(Instant deadline) override { return queue_.take(deadline); }
  void confirm(model::Offset offset) override;

 private:
  std::unique_ptr<Walsender> connect(std::optional<Instant> deadline) const;
  void restart(std::unique_ptr<Walsender> next, model::Offset from);
  void run();
  void read_forever();
  /// Returns whether it ended a transaction that is part of a backlog.
  bool handle(const Walsender::Message& message);
  void catch_up();
  void stream_the_rest();
  bool read_backlog(CatchUp& backlog);
  void hand_over();
  void send_status();

  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_stop_;
  ReplicationOptions options_;
  Instant began_ = now();
  model::Offset start_ = 0;
  std::atomic<model::Offset> confirmed_ = 0;
  db::BatchQueue queue_;

  // Only the reading thread uses these.
  std::unique_ptr<Walsender> sender_;
  Decoder decoder_;
  model::Offset handed_through_ = 0;
  Gathering gathering_;
  Instant heard_;
  Instant next_status_;
  Instant next_catch_up_;

  std::jthread reader_;
};

}  // namespace freshet::postgres
