#include "mysql/replication/binlog/event.h"

#include <zlib.h>

#include <string>

#include "mysql/replication/binlog/bytes.h"
#include "mysql/replication/binlog/place.h"

namespace freshet::mysql::binlog {
namespace {

constexpr std::size_t kChecksumSize = 4;
constexpr std::size_t kFlagsAt = 17;
constexpr unsigned kFileInUse = 0x01;
constexpr unsigned kMadeUp = 0x20;

void verify_checksum(std::string_view bytes) {
  const std::size_t covered = bytes.size() - kChecksumSize;
  if (crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), covered) != little_endian(bytes.substr(covered))) {
    throw FormatError("a binlog event has the wrong checksum");
  }
}

}  // namespace

Event Event::parse(std::string_view bytes) {
  Bytes header(bytes);
  const auto seconds = static_cast<std::uint32_t>(header.number(4));
  Event event{.type = static_cast<EventType>(header.byte()), .seconds = seconds};
  header.take(4);  // The server's id.
  event.size = static_cast<std::uint32_t>(header.number(4));
  event.end_position = static_cast<std::uint32_t>(header.number(4));
  event.flags = static_cast<std::uint16_t>(header.number(2));
  event.body = header.rest();
  return event;
}

std::optional<Event> EventFrames::read(std::string_view bytes) {
  Event event = Event::parse(bytes);
  if (event.size != bytes.size()) throw FormatError("a binlog event is not as long as it says");
  if (event.type == EventType::format_description) {
    describe_format(event.body);
    // The server clears this flag when it closes the file, and so leaves it out of the checksum.
    std::string closed(bytes);
    closed[kFlagsAt] = static_cast<char>(event.flags & ~kFileInUse);
    if (checksummed_) verify_checksum(closed);
  } else if (checksummed_) {
    event.body = Bytes(event.body).take(event.body.size() - kChecksumSize);
    verify_checksum(bytes);
  }
  if (event.type == EventType::heartbeat || event.type == EventType::heartbeat_v2) return std::nullopt;
  move_past(event);
  return event;
}

void EventFrames::describe_format(std::string_view body) {
  Bytes fields(body);
  const std::uint64_t version = fields.number(2);
  flavour_ = flavour_of(fields.take(50));
  fields.take(4);  // The time.
  const unsigned header_size = fields.byte();
  fields.take(fields.rest().size() - 1 - kChecksumSize);
  const unsigned algorithm = fields.byte();
  if (version != 4 || header_size != kHeaderSize || algorithm > 1) throw FormatError("the binlog's format is unknown");
  checksummed_ = algorithm == 1;
}

void EventFrames::move_past(const Event& event) {
  begin_ = end_;
  if (event.type == EventType::rotate) {
    Bytes fields(event.body);
    const std::uint64_t position = fields.number(8);
    end_ = offset_of(fields.rest(), position);
  } else if (event.end_position != 0) {
    // The difference is right even past 4 GB, and where the server has left events out.
    const std::uint32_t step = event.end_position - static_cast<std::uint32_t>(end_);
    if (step < event.size) throw FormatError("a binlog event is out of place");
    end_ += step;
    begin_ = end_ - event.size;
  } else if (event.type != EventType::format_description && (event.flags & kMadeUp) == 0 && !event.ignorable() &&
             event.type != EventType::start_encryption) {
    end_ += event.size;
  }
}

}  // namespace freshet::mysql::binlog
