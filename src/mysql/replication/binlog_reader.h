#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "mysql/client/connection.h"

namespace freshet::mysql {

struct BinlogReaderOptions {
  ConnectOptions connect;
  std::string file;
  std::uint32_t position = 0;
  /// A link on which nothing comes for this long is lost. The server is asked for ten heartbeats in that time.
  Duration silence = std::chrono::seconds(10);
};

/// Asks for the binlog, and returns its first event. Throws as Connection does.
std::string_view request_log(Connection& connection, const BinlogReaderOptions& options);

/// A connection on which the server sends its binlog, and the thread that reads it into a bounded queue.
class BinlogReader {
 public:
  /// Throws as next() does.
  explicit BinlogReader(const BinlogReaderOptions& options);
  ~BinlogReader();

  /// The next event, valid until the next call; nothing if none has come by `deadline`.
  /// Throws ConnectionError, LogBroken or Stopped.
  std::optional<std::string_view> next(Instant deadline);

 private:
  struct Events {
    std::string bytes;
    std::vector<std::size_t> ends;
  };

  void run(Duration silence);
  void push(std::string_view event);

  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_stop_;
  Connection connection_;

  std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable_any drained_;
  Events queued_;
  std::exception_ptr error_;

  // Only the caller of next() uses these.
  Events taken_;
  std::size_t given_ = 0;

  std::jthread reader_;
};

}  // namespace freshet::mysql
