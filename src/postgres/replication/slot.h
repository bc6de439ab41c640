#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/position.h"
#include "postgres/client/connection.h"

namespace freshet::postgres {

/// The replication slot, which makes PostgreSQL keep its log for the follower.
struct Slot {
  std::int64_t reader = 0;  ///< The server process that streams it; zero if none does.
  std::string reader_address;
  bool lost = false;  ///< The log that it needs has been removed.
  model::Offset confirmed = 0;
  std::uint64_t retained = 0;  ///< Bytes of log that it keeps.
  bool bounded = false;        ///< By max_slot_wal_keep_size.
};

/// How much log the user lets a slot keep.
enum class Retention { bounded, any };

/// A condition in SQL. idle_replication_slot_timeout is no bound: a follower that is far behind keeps its slot active.
inline constexpr std::string_view kSlotsAreBounded = "current_setting('max_slot_wal_keep_size') <> '-1'";

/// What goes wrong with a slot that nothing bounds, and the statement that bounds it.
extern const std::string_view kUnboundedSlot;

/// The same, and the setting with which the user can allow it.
std::string unbounded_slot_problem();

/// Throws ConfigError if the slot of that name belongs to another database or program.
std::optional<Slot> read_slot(Connection& connection, const std::string& name);

std::string create_slot_sql(const std::string& name);

/// Returns once every commit before the slot's start is visible. Like PostgreSQL itself, it waits for the transactions
/// that are writing, however long they take.
void create_slot(Connection& connection, const std::string& name);

void drop_slot(Connection& connection, const std::string& name);

}  // namespace freshet::postgres
