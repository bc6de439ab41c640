#include "mysql/replication/binlog_reader.h"

#include <fmt/core.h>

#include <utility>

#include "base/random.h"
#include "db/change_log.h"

namespace freshet::mysql {
namespace {

constexpr std::size_t kQueueBytes = std::size_t{1} << 20;

void append_little_endian(std::string& bytes, std::uint64_t number, int size) {
  for (; size > 0; --size, number >>= 8U) bytes += static_cast<char>(number);
}

std::string_view read_event(Connection& connection, Duration silence) {
  const std::string_view packet = connection.read_packet(silence);
  if (!packet.starts_with('\0')) throw ConnectionError(fmt::format("{} ended the binlog", connection.address()));
  return packet.substr(1);
}

[[noreturn]] void throw_for_dump(const SqlError& error) {
  constexpr unsigned kCannotReadLog = 1236;
  if (error.code() == kCannotReadLog) throw db::LogBroken(error.what());
  throw ConnectionError(fmt::format("the server does not send its binlog: {}", error.what()));
}

}  // namespace

std::string_view request_log(Connection& connection, const BinlogReaderOptions& options) {
  constexpr std::uint8_t kDumpCommand = 0x12;
  // The write timeout lets the server wait out a slow Redis.
  connection.query(fmt::format(
      "set @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', @mariadb_slave_capability = 4,"
      " @master_heartbeat_period = {0}, @source_heartbeat_period = {0}, net_write_timeout = 600",
      std::chrono::nanoseconds(options.silence).count() / 10));
  std::string arguments;
  append_little_endian(arguments, options.position, 4);
  append_little_endian(arguments, 0, 2);
  // The server hangs up on an earlier reader with the same id, and administrators give their replicas low ones.
  append_little_endian(arguments, random_number() | 0x8000'0000U, 4);
  connection.send_command(kDumpCommand, arguments + options.file);
  return read_event(connection, options.silence);
}

BinlogReader::BinlogReader(const BinlogReaderOptions& options)
    : on_stop_(options.connect.stop, [this] { stop_.request_stop(); }),
      connection_({.url = options.connect.url, .stop = stop_.get_token(), .host = options.connect.host}) {
  try {
    push(request_log(connection_, options));
  } catch (const SqlError& error) {
    throw_for_dump(error);
  }
  reader_ = std::jthread([this, silence = options.silence] { run(silence); });
}

BinlogReader::~BinlogReader() {
  stop_.request_stop();
}

void BinlogReader::run(Duration silence) {
  try {
    try {
      while (true) push(read_event(connection_, silence));
    } catch (const SqlError& error) {
      throw_for_dump(error);
    }
  } catch (const std::exception&) {
    const std::lock_guard lock(mutex_);
    error_ = std::current_exception();
    filled_.notify_one();
  }
}

void BinlogReader::push(std::string_view event) {
  std::unique_lock lock(mutex_);
  const auto has_room = [this] { return queued_.bytes.size() < kQueueBytes; };
  if (!has_room()) drained_.wait(lock, stop_.get_token(), has_room);
  if (stop_.stop_requested()) throw Stopped();
  queued_.bytes += event;
  queued_.ends.push_back(queued_.bytes.size());
  lock.unlock();
  filled_.notify_one();
}

std::optional<std::string_view> BinlogReader::next(Instant deadline) {
  if (given_ == taken_.ends.size()) {
    // A buffer that one huge event has grown is not kept.
    if (taken_.bytes.capacity() > 4 * kQueueBytes) std::string().swap(taken_.bytes);
    taken_.bytes.clear();
    taken_.ends.clear();
    given_ = 0;
    std::unique_lock lock(mutex_);
    const auto has_news = [this] { return error_ || !queued_.ends.empty(); };
    if (!has_news() && (deadline <= now() || !filled_.wait_until(lock, deadline, has_news))) return std::nullopt;
    if (queued_.ends.empty()) std::rethrow_exception(error_);
    std::swap(taken_, queued_);
    drained_.notify_one();
  }
  const std::size_t begin = given_ == 0 ? 0 : taken_.ends[given_ - 1];
  return std::string_view(taken_.bytes).substr(begin, taken_.ends[given_++] - begin);
}

}  // namespace freshet::mysql
