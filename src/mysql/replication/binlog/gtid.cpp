#include "mysql/replication/binlog/gtid.h"

#include <fmt/core.h>

#include <bit>

#include "base/text.h"
#include "mysql/replication/binlog/bytes.h"

namespace freshet::mysql::binlog {
namespace {

constexpr std::size_t kUuidSize = 16;

/// The low bits of the first byte that are set count the bytes that follow it.
std::uint64_t read_varint(Bytes& bytes) {
  const auto first = static_cast<std::uint8_t>(Bytes(bytes).byte());
  const auto size = static_cast<unsigned>(std::countr_one(first)) + 1;
  if (size <= 8) return bytes.number(size) >> size;
  bytes.byte();
  return bytes.number(8);
}

/// A header, then fields that each begin with their number. Even a byte of the UUID is a varint.
Gtid parse_tagged(Bytes bytes) {
  const auto field = [&bytes](std::uint64_t number) -> Bytes& {
    if (read_varint(bytes) != number) throw FormatError("a tagged GTID is malformed");
    return bytes;
  };
  for (int header = 0; header < 3; ++header) read_varint(bytes);
  read_varint(field(0));  // Flags.
  field(1);
  std::string uuid;
  while (uuid.size() < kUuidSize) uuid += static_cast<char>(read_varint(bytes));
  const std::uint64_t number = read_varint(field(2)) >> 1U;  // The low bit is a sign.
  const std::string_view tag = bytes.take(read_varint(field(3)));
  return {hex(uuid) + (tag.empty() ? "" : ":") + std::string(tag), number};
}

}  // namespace

Gtid Gtid::parse(const Event& event) {
  Bytes bytes(event.body);
  if (event.type == EventType::tagged_gtid) return parse_tagged(bytes);
  bytes.byte();  // Flags.
  return {hex(bytes.take(kUuidSize)), bytes.number(8)};
}

GtidSet::GtidSet(std::string_view text) {
  for (const std::string_view part : split(text, ',')) {
    std::string uuid;
    std::string source;
    for (const std::string_view piece : split(trim(part), ':')) {
      if (uuid.empty()) {
        uuid = piece;
        std::erase(uuid, '-');
        source = uuid;
      } else if (piece.find_first_of("0123456789") != 0) {
        source = uuid + ":" + std::string(piece);
      } else {
        const auto first = parse_integer<std::uint64_t>(piece.substr(0, piece.find('-')));
        const auto last = parse_integer<std::uint64_t>(piece.substr(piece.find('-') + 1));
        if (!first || !last) throw FormatError(fmt::format("{} is not a set of GTIDs", quoted(text)));
        firsts_[source][*last] = *first;
      }
    }
  }
}

bool GtidSet::contains(const Gtid& gtid) const {
  const auto source = firsts_.find(gtid.source);
  if (source == firsts_.end()) return false;
  const auto range = source->second.lower_bound(gtid.number);
  return range != source->second.end() && range->second <= gtid.number;
}

}  // namespace freshet::mysql::binlog
