#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/position.h"
#include "mysql/client/flavour.h"

namespace freshet::mysql::binlog {

enum class EventType : std::uint8_t {
  query = 2,
  stop = 3,
  rotate = 4,
  integer_variable = 5,
  append_block = 9,
  delete_file = 11,
  random_seed = 13,
  user_variable = 14,
  format_description = 15,
  commit = 16,
  begin_load = 17,
  execute_load = 18,
  table_map = 19,
  write_rows_v1 = 23,
  update_rows_v1 = 24,
  delete_rows_v1 = 25,
  incident = 26,
  heartbeat = 27,
  ignorable = 28,
  rows_query = 29,
  write_rows = 30,
  update_rows = 31,
  delete_rows = 32,
  gtid = 33,
  anonymous_gtid = 34,
  previous_gtids = 35,
  transaction_context = 36,
  view_change = 37,
  xa_prepare = 38,
  partial_update_rows = 39,
  payload = 40,
  heartbeat_v2 = 41,
  tagged_gtid = 42,
  // From here on they are MariaDB's.
  annotate_rows = 160,
  checkpoint = 161,
  mariadb_gtid = 162,
  gtid_list = 163,
  start_encryption = 164,
  compressed_query = 165,
  compressed_write_rows_v1 = 166,
  compressed_update_rows_v1 = 167,
  compressed_delete_rows_v1 = 168,
  compressed_write_rows = 169,
  compressed_update_rows = 170,
  compressed_delete_rows = 171,
};

inline constexpr std::size_t kHeaderSize = 19;

/// A little over the most that max_allowed_packet can be, which no server sends more than.
inline constexpr std::size_t kLargestEvent = (std::size_t{1} << 30) + (std::size_t{1} << 20);

struct Event {
  EventType type{};
  std::uint32_t size = 0;          ///< With its header and checksum.
  std::uint32_t end_position = 0;  ///< Modulo 2^32. Zero if it does not say.
  std::uint16_t flags = 0;
  std::string_view body;
  std::uint32_t seconds = 0;  ///< Since 1970, when its statement began.

  /// Whether a reader that does not know the type may pass over it.
  bool ignorable() const { return (flags & 0x80U) != 0; }

  /// The body is whatever follows the header in `bytes`. Throws FormatError.
  static Event parse(std::string_view bytes);
};

/// Checks the events of one dump, and keeps track of where in the log they are.
class EventFrames {
 public:
  /// Throws FormatError. Nothing for a heartbeat, which has no place in the log.
  std::optional<Event> read(std::string_view bytes);

  /// Where the last event began, and where the next is.
  model::Offset begin() const { return begin_; }
  model::Offset end() const { return end_; }

  Flavour flavour() const { return flavour_; }

 private:
  void describe_format(std::string_view body);
  void move_past(const Event& event);

  bool checksummed_ = true;  ///< Until a file says otherwise, as BinlogReader asks for.
  Flavour flavour_ = Flavour::mysql;
  model::Offset begin_ = 0;
  model::Offset end_ = 0;
};

}  // namespace freshet::mysql::binlog
