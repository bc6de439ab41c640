#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "postgres/client/connection.h"

namespace freshet::postgres {

/// A connection's COPY mode, which also carries replication. Nothing here waits for data: Connection::receive() does.
/// Calls throw as the connection's do. What they return is valid until the next call.
class Copy {
 public:
  /// `connection` must outlive this.
  explicit Copy(Connection& connection);

  /// Sends a COPY TO STDOUT.
  void start(const std::string& sql);

  /// Its next row, if all of that has been received.
  std::optional<std::string_view> next_row();

  /// False once next_row() has found that it ended well.
  bool has_more_rows() const { return state_ != State::idle; }

  /// After START_REPLICATION: the next message, if all of it has been received.
  std::optional<std::string_view> next_message();
  void send_message(std::string_view message);

 private:
  enum class State { idle, awaiting_result, reading_rows };

  /// Zero if no whole piece has come, and negative after the last.
  int read_piece();

  Connection& connection_;
  std::unique_ptr<char, void (*)(void*)> piece_;
  State state_ = State::idle;
};

}  // namespace freshet::postgres
