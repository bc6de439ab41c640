#pragma once

#include <string>

#include "postgres/client/connection.h"
#include "postgres/client/copy.h"
#include "postgres/replication/catch_up_plan.h"
#include "postgres/replication/decoder.h"

namespace freshet::postgres {

/// Past either, the rest of the backlog is better streamed.
struct CatchUpLimits {
  /// Rows that come to more are so wide that a stream is as quick, and the server's next file would be larger still.
  std::uint64_t chunk_bytes = kLargestChunk;
  /// The server decodes a whole chunk before it sends any.
  Duration chunk_wait = std::chrono::minutes(2);
};

/// Reads a stretch of the log by COPY from the SQL decoding functions, which do not send each change in a packet of its
/// own. It consumes a temporary copy of the slot, and so never moves the slot itself.
/// Calls throw as Connection's do, and the object must not be used after that. Not thread-safe.
class CatchUp {
 public:
  /// `name` is the slot's and the publication's. Neither this nor begin() waits for over a second.
  CatchUp(ConnectOptions options, std::string name, const CatchUpLimits& limits = {});

  /// Begins on the commits from `from` to the present end of the log, unless streaming them would be as quick.
  bool begin(model::Offset from);
  model::Offset end() const { return end_; }

  /// Feeds a bounded amount to `decoder`, waiting until `deadline` for it. Returns false once it has fed all.
  /// Also throws Error if the rest should be streamed after all.
  bool read(Decoder& decoder, Instant deadline);

 private:
  struct Chunk {
    model::Offset stop = 0;
    std::uint64_t bytes = 0;  ///< That have come.
    Duration waited{};
  };

  SlotPlaces places_of_copy();
  void ask_for_chunk();
  bool await_rows(Instant deadline);
  void feed(std::string_view row, Decoder& decoder);

  Connection connection_;
  Copy rows_{connection_};
  std::string name_;
  CatchUpLimits limits_;
  std::string copy_;
  model::Offset from_ = 0;
  model::Offset end_ = 0;
  Chunk chunk_;
  bool passing_over_ = false;  ///< The transaction that is coming is outside the stretch.
};

/// Ends the sessions of followers that were catching up when they lost the slot `name`. One that is paused would
/// otherwise keep the log with its copy.
void end_catch_ups(Connection& connection, const std::string& name);

}  // namespace freshet::postgres
