#pragma once

#include <zlib.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mysql/replication/binlog/decoder.h"
#include "mysql/replication/statement.h"

// Binlogs that are made up, for the decoder's tests and its fuzzer.

namespace freshet::support {

inline std::string little_endian_bytes(std::uint64_t number, int size) {
  std::string bytes;
  for (; size > 0; --size, number >>= 8U) bytes += static_cast<char>(number);
  return bytes;
}

/// Gives events the headers and checksums that a server would.
class EventWriter {
 public:
  explicit EventWriter(std::uint32_t position = 4) : position_(position) {}

  std::string write(mysql::binlog::EventType type, std::string_view body, std::uint16_t flags = 0) {
    const std::size_t size = mysql::binlog::kHeaderSize + body.size() + 4;
    if (type != mysql::binlog::EventType::rotate && type != mysql::binlog::EventType::heartbeat)
      position_ += static_cast<std::uint32_t>(size);
    std::string event = std::string(4, '\0') + static_cast<char>(type) + std::string(4, '\0') +
                        little_endian_bytes(size, 4) + little_endian_bytes(position_, 4) +
                        little_endian_bytes(flags, 2) + std::string(body);
    return event + little_endian_bytes(crc32_z(0, reinterpret_cast<const Bytef*>(event.data()), event.size()), 4);
  }

 private:
  std::uint32_t position_;
};

/// Wants the columns c0 to c63 of every table, printed, and takes all text for UTF-8.
class WantEverything final : public mysql::binlog::Context {
 public:
  WantEverything() {
    model::Relation relation{.id = 1, .name = "shop.any"};
    auto table = std::make_shared<mysql::binlog::WantedTable>();
    for (unsigned column = 0; column < 64; ++column) {
      relation.columns.push_back("c" + std::to_string(column));
      table->columns.push_back({.printed = true, .type = {.name = column % 2 == 0 ? "inet6" : "uuid"}});
      if (column % 3 == 2) table->columns.back().type.scale = 2;
      table->fraction_digits[relation.columns.back()] = column % 7;
    }
    table->relation = std::make_shared<const model::Relation>(std::move(relation));
    table_ = std::move(table);
  }

  std::shared_ptr<const mysql::binlog::WantedTable> wanted(const mysql::TableName& /*table*/) override {
    return table_;
  }

  bool append_text(unsigned /*collation*/, std::string_view text, std::string& out) override {
    out += text;
    return true;
  }

 private:
  std::shared_ptr<const mysql::binlog::WantedTable> table_;
};

/// One event of a recording: its type, two bytes of length, and its body. A recording has no checksums or positions,
/// so that a change to it gets past those and into the rest of the decoder.
inline std::string recorded_event(mysql::binlog::EventType type, std::string_view body) {
  return static_cast<char>(type) + little_endian_bytes(body.size(), 2) + std::string(body);
}

/// Decodes a recording, and returns the number of its changes. Throws FormatError, and nothing else.
inline std::size_t decode_recording(std::string_view recording) {
  static WantEverything context;
  mysql::binlog::Decoder decoder(context, std::size_t{1} << 18);
  EventWriter writer;
  std::size_t changes = 0;
  for (mysql::binlog::Bytes rest(recording); !rest.done();) {
    const auto type = static_cast<mysql::binlog::EventType>(rest.byte());
    const std::string event = writer.write(type, rest.take(rest.number(2)));
    // Of exactly its size, so that a sanitizer sees a read just past it.
    const std::vector<char> exact(event.begin(), event.end());
    decoder.feed({exact.data(), exact.size()});
    while (const std::optional<mysql::binlog::Item> item = decoder.next()) {
      if (const auto* query = std::get_if<mysql::binlog::Query>(&*item)) {
        mysql::Statement::parse(query->text, query->schema, query->backslash_escapes);
      }
      if (std::holds_alternative<mysql::binlog::RowChange>(*item)) ++changes;
    }
  }
  return changes;
}

}  // namespace freshet::support
