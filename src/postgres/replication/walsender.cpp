#include "postgres/replication/walsender.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "db/database.h"
#include "postgres/client/syntax.h"
#include "postgres/replication/wire.h"

namespace freshet::postgres {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kSlotInUse = "55006";

ConnectOptions for_replication(ConnectOptions options) {
  options.replication = true;
  return options;
}

}  // namespace

Walsender::Walsender(ConnectOptions options, std::string name, Slot slot)
    : connection_(for_replication(std::move(options))), name_(std::move(name)), slot_(slot) {
  // Decoding reads the catalog, and must wait out whoever has that locked. The log stays unread while Redis is
  // slow, which TCP would take for a dead link: wal_sender_timeout is what finds one.
  connection_.execute("set lock_timeout = 0; set statement_timeout = 0; set tcp_user_timeout = 0");
  if (slot == Slot::own) connection_.execute(fmt::format("set wal_sender_timeout = '{}s'", db::kLeaderSilence.count()));
  connection_.set_deadline(Instant::max());
}

void Walsender::start(model::Offset from) {
  std::string slot = name_;
  if (slot_ == Slot::copy) {
    slot = connection_
               .execute(fmt::format("select slot_name from pg_copy_logical_replication_slot({0},"
                                    " ({0} || '_dry_run_' || pg_backend_pid())::name, true)",
                                    literal(name_)))
               .text(0, 0);
  }
  connection_.execute(
      fmt::format("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {}, messages 'true')",
                  identifier(slot), format_lsn(from), literal(identifier(name_))));
}

void Walsender::take_over(model::Offset from) {
  // The old one has the slot until the server notices that it has gone. If a standby gets in between, that one leads.
  const Instant began = now();
  for (;; std::this_thread::sleep_for(1ms + (now() - began) / 4)) {
    try {
      return start(from);
    } catch (const SqlError& error) {
      if (error.state() != kSlotInUse || now() > began + db::kLeaderSilence) throw;
    }
  }
}

std::optional<Walsender::Message> Walsender::next() {
  const std::optional<std::string_view> bytes = copy_.next_message();
  if (!bytes) return std::nullopt;
  WireReader reader(*bytes);
  const char type = reader.letter();
  if (type != 'k' && type != 'w') throw FormatError("a replication message is of an unknown type");
  Message message;
  if (type == 'k') {
    message.through = reader.number<std::uint64_t>();
    reader.number<std::uint64_t>();
    message.wants_status = reader.letter() != 0;
  } else {
    reader.bytes(2 * sizeof(model::Offset));
    message.sent = Micros(static_cast<Micros::rep>(reader.number<std::uint64_t>()));
    message.log = reader.rest();
  }
  return message;
}

void Walsender::send_status(model::Offset received, model::Offset confirmed, bool ping) {
  const auto since_2000 = std::chrono::system_clock::now().time_since_epoch() - 946'684'800s;
  std::string status = "r";
  append_number(status, std::max(received, confirmed));
  append_number(status, confirmed);  // Flushed: this is the one that lets the server discard its log.
  append_number(status, confirmed);
  append_number(status, static_cast<std::uint64_t>(std::chrono::duration_cast<Micros>(since_2000).count()));
  status += static_cast<char>(ping);
  copy_.send_message(status);
}

void throw_for_stream(const SqlError& error) {
  if (error.state() == kSlotInUse) throw db::LogBusy(error.what());
  constexpr std::array<std::string_view, 7> kPassing{"08", "28", "40", "53", "57", "42501", "55P03"};
  if (std::ranges::any_of(kPassing, [&](std::string_view prefix) { return error.state().starts_with(prefix); })) {
    throw ConnectionError(fmt::format("PostgreSQL stopped sending its log: {}", error.what()));
  }
  throw db::LogBroken(error.what());
}

}  // namespace freshet::postgres
