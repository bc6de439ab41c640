#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "mysql/replication/binlog/event.h"

struct ZSTD_DCtx_s;

namespace freshet::mysql::binlog {

// All of these throw FormatError for bytes that are corrupt, or that hold more than `most` in one piece.

/// The compressed part of one of MariaDB's events.
std::string inflate_event_part(std::string_view bytes, std::size_t most);

/// The value of a COMPRESSED column.
std::string inflate_column(std::string_view bytes, std::size_t most);

/// The events of one of MySQL's compressed transactions. It unpacks one at a time, whatever their number.
class Payload {
 public:
  /// `body` must outlive this.
  Payload(std::string_view body, std::size_t most);

  /// Valid until the next call. Nothing at the end.
  std::optional<Event> next();

 private:
  /// Unpacks until `event_` has `size` bytes or there are no more.
  void fill(std::size_t size);

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;  ///< Null if it is not compressed after all.
  std::string_view packed_;
  std::size_t most_;
  bool in_frame_ = false;
  std::string event_;
};

}  // namespace freshet::mysql::binlog
