#include "postgres/replication/stream.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "db/database.h"
#include "postgres/replication/slot.h"

namespace freshet::postgres {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPingAfter = 10s;
constexpr Duration kSilenceLimit = 45s;
constexpr Duration kFarBehindAfter = 100ms;
constexpr Duration kLookAtBacklogEvery = 5s;

/// A new connection decodes again from the slot's restart point, so catch-ups that fail must not follow one another.
/// This is the process's, since a failure can end the ReplicationStream.
std::atomic<Instant>& end_of_rest() {
  static std::atomic<Instant> end;
  return end;
}

void rest_from_catching_up() {
  end_of_rest() = now() + 10min;
}

void prepare_catch_up(const std::function<void()>& step) {
  const Instant began = now();
  try {
    step();
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    // No step waits so long, so this process was paused. The server is not to blame, and the backlog is new.
    if (now() > began + db::kLeaderSilence) return;
    log::info("streaming the backlog, since it cannot be read the quicker way: {}", error.what());
    rest_from_catching_up();
  }
}

}  // namespace

ReplicationStream::ReplicationStream(const ReplicationOptions& options, const std::function<model::Offset()>& confirmed)
    : on_stop_(options.connect.stop, [this] { stop_.request_stop(); }), options_(options) {
  options_.connect = {.url = options.connect.url, .stop = stop_.get_token(), .host = options.connect.host};
  try {
    sender_ = connect(std::nullopt);
    sender_->start(options.from);
  } catch (const SqlError& error) {
    throw_for_stream(error);
  }
  start_ = confirmed();
  confirmed_ = start_;
  reader_ = std::jthread([this] { run(); });
}

ReplicationStream::~ReplicationStream() {
  stop_.request_stop();
  queue_.fail(std::make_exception_ptr(Stopped()));
}

std::unique_ptr<Walsender> ReplicationStream::connect(std::optional<Instant> deadline) const {
  ConnectOptions connect = options_.connect;
  connect.deadline = deadline;
  return std::make_unique<Walsender>(connect, options_.name,
                                     options_.on_copy ? Walsender::Slot::copy : Walsender::Slot::own);
}

void ReplicationStream::restart(std::unique_ptr<Walsender> next, model::Offset from) {
  sender_ = std::move(next);
  sender_->take_over(from);
  // The server would skip ahead without a word.
  Connection witness(options_.connect);
  const std::optional<Slot> slot = read_slot(witness, options_.name);
  if (!slot || slot->confirmed > from) throw ConnectionError("another follower has moved the slot");
}

void ReplicationStream::confirm(model::Offset offset) {
  confirmed_ = std::max(confirmed_.load(), offset);
}

void ReplicationStream::run() {
  try {
    try {
      read_forever();
    } catch (const SqlError& error) {
      throw_for_stream(error);
    } catch (const FormatError& error) {
      throw db::LogBroken(error.what());
    }
  } catch (const std::exception&) {
    queue_.fail(std::current_exception());
  }
}

void ReplicationStream::read_forever() {
  heard_ = now();
  while (!stop_.stop_requested()) {
    while (const std::optional<Walsender::Message> message = sender_->next()) {
      const bool far_behind = handle(*message);
      if (decoder_.weight() >= kBatchWeight) hand_over();
      if (far_behind && !options_.on_copy && now() >= next_catch_up_) catch_up();
    }
    if (now() >= next_status_) send_status();
    if (!sender_->receive(Instant())) {
      hand_over();
      std::this_thread::sleep_for(gathering_.take_pause());
      if (!sender_->receive(next_status_)) {
        if (now() > heard_ + kSilenceLimit) throw ConnectionError("PostgreSQL's log stream has gone silent");
        continue;
      }
    }
    heard_ = now();
  }
  throw Stopped();
}

bool ReplicationStream::handle(const Walsender::Message& message) {
  if (!message.log) {
    decoder_.note_progress(message.through);
    if (message.wants_status) next_status_ = std::min(next_status_, now() + 10ms);
    return false;
  }
  decoder_.feed(*message.log);
  const Micros lag = message.sent - decoder_.commit_time();
  gathering_.note_message(message.sent, lag, message.log->size());
  if (!message.log->starts_with('C')) return false;
  gathering_.note_commit();
  if (lag <= kFarBehindAfter) return false;
  // If a few commits come late, the server is busy decoding some large transaction. SQL would do that over again.
  return gathering_.in_flood() || lag > now() - began_;
}

void ReplicationStream::catch_up() {
  if (now() < end_of_rest().load()) return;
  hand_over();
  std::optional<CatchUp> backlog;
  std::unique_ptr<Walsender> next;
  bool pays = false;
  // If the stream itself has been lost, that is no failure of the catch-up's.
  send_status();
  prepare_catch_up([&] { pays = backlog.emplace(options_.connect, options_.name).begin(decoder_.through()); });
  send_status();
  if (pays) prepare_catch_up([&] { next = connect(now() + 1s); });
  try {
    if (next) {
      log::info("catching up on {} of log", format_bytes(backlog->end() - decoder_.through()));
      restart(std::move(next), backlog->end());
      const bool all_read = read_backlog(*backlog);
      backlog.reset();
      if (!all_read) stream_the_rest();
    }
  } catch (const Error&) {
    if (!stop_.stop_requested()) rest_from_catching_up();
    throw;
  }
  hand_over();
  heard_ = now();
  next_catch_up_ = now() + kLookAtBacklogEvery;
}

void ReplicationStream::stream_the_rest() {
  rest_from_catching_up();
  decoder_.forget_transaction();
  sender_.reset();
  restart(connect(std::nullopt), decoder_.through());
}

bool ReplicationStream::read_backlog(CatchUp& backlog) {
  for (bool more = true; more;) {
    heard_ = now();
    if (heard_ >= next_status_) send_status();
    hand_over();
    try {
      more = backlog.read(decoder_, next_status_);
    } catch (const Stopped&) {
      throw;
    } catch (const FormatError&) {
      throw;
    } catch (const Error& error) {
      log::warning("streaming the rest of the backlog: {}", error.what());
      return false;
    }
  }
  return true;
}

void ReplicationStream::hand_over() {
  if (decoder_.weight() == 0 && decoder_.through() == handed_through_) return;
  while (!queue_.wait_for_room(next_status_)) {
    heard_ = now();
    send_status();
  }
  handed_through_ = decoder_.through();
  const std::size_t weight = decoder_.weight();
  queue_.push(decoder_.take(), weight);
}

void ReplicationStream::send_status() {
  sender_->send_status(decoder_.through(), confirmed_, now() > heard_ + kPingAfter);
  next_status_ = now() + db::kLeaderPulse;
}

}  // namespace freshet::postgres
