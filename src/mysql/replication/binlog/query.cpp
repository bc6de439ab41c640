#include "mysql/replication/binlog/query.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/syntax.h"
#include "mysql/replication/binlog/bytes.h"
#include "mysql/replication/binlog/compression.h"

namespace freshet::mysql::binlog {
namespace {

struct SessionSettings {
  std::uint64_t sql_mode = 0;
  unsigned collation = kBinaryCollation;
};

/// They have no lengths, so it stops at the first that it does not know. Both servers write these first.
SessionSettings read_settings(Bytes fields) {
  enum Code : std::uint8_t { flags = 0, sql_mode = 1, auto_increment = 3, character_sets = 4, catalog = 6 };
  SessionSettings settings;
  while (!fields.done()) {
    const unsigned code = fields.byte();
    if (code == flags || code == auto_increment) {
      fields.take(4);
    } else if (code == sql_mode) {
      settings.sql_mode = fields.number(8);
    } else if (code == catalog) {
      fields.take(fields.byte());
    } else {
      if (code == character_sets) settings.collation = static_cast<unsigned>(fields.number(2));
      break;
    }
  }
  return settings;
}

}  // namespace

Query Query::parse(const Event& event, Context& context, std::size_t most) {
  constexpr std::uint64_t kNoBackslashEscapes = std::uint64_t{1} << 20U;
  Bytes fields(event.body);
  fields.take(8);  // The session, and how long it ran.
  const unsigned schema_size = fields.byte();
  fields.take(2);  // Its error.
  const std::uint64_t settings_size = fields.number(2);
  if (event.type == EventType::execute_load) fields.take(13);  // Which file, and where the text names it.
  const SessionSettings settings = read_settings(Bytes(fields.take(settings_size)));
  Query query{.schema = std::string(fields.take(schema_size)),
              .backslash_escapes = (settings.sql_mode & kNoBackslashEscapes) == 0};
  fields.byte();
  query.text = event.type == EventType::compressed_query ? inflate_event_part(fields.rest(), most) : fields.rest();

  const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  if (settings.collation == kBinaryCollation || std::ranges::all_of(query.text, is_ascii)) return query;
  std::string converted;
  query.legible = context.append_text(settings.collation, query.text, converted);
  if (query.legible) query.text = std::move(converted);
  return query;
}

std::string xid_text(std::uint64_t format, std::string_view transaction, std::string_view branch) {
  return fmt::format("{},{},{}", bytes_literal(transaction), bytes_literal(branch), format);
}

}  // namespace freshet::mysql::binlog
