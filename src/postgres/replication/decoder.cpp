#include "postgres/replication/decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace freshet::postgres {
namespace {

using model::Cell;
using model::Change;
using model::Row;

/// `bytes` ends where the reader's message does, and the cells refer to it.
Row read_row(WireReader& reader, std::size_t columns, std::string_view bytes) {
  if (reader.number<std::uint16_t>() != columns) throw FormatError("a logged row does not fit its table");
  Row row(columns);
  for (Cell& cell : row) {
    const char kind = reader.letter();
    if (kind == 't') {
      cell.size = reader.number<std::uint32_t>();
      cell.begin = static_cast<std::uint32_t>(bytes.size() - reader.rest().size());
      cell.kind = Cell::Kind::value;
      reader.bytes(cell.size);
    } else if (kind == 'n' || kind == 'u') {
      cell.kind = kind == 'n' ? Cell::Kind::null : Cell::Kind::unchanged;
    } else {
      throw FormatError("a logged value is of an unknown kind");
    }
  }
  return row;
}

/// The other columns of a key-only row are sent as NULL, whatever they held.
Row only_key(Row row, const std::vector<bool>& in_key) {
  for (std::size_t column = 0; column < row.size(); ++column) {
    if (!in_key[column]) row[column] = {};
  }
  return row;
}

/// A large value that an update leaves alone is not logged again, but the old row may have it.
void fill_unchanged(Change& change) {
  for (std::size_t column = 0; column < change.after.size(); ++column) {
    if (change.after[column].kind == Cell::Kind::unchanged && change.before[column].known()) {
      change.after[column] = change.before[column];
    }
  }
}

/// "1 PARENT:CHILD PARENT:CHILD". Anyone may send such a message, so what does not fit is passed over.
std::vector<model::Attachment> parse_attachments(std::string_view content) {
  std::vector<model::Attachment> attachments;
  for (const std::string_view word : split(content, ' ')) {
    const std::vector<std::string_view> pair = split(word, ':');
    if (pair.size() != 2) continue;
    const auto parent = parse_integer<std::uint32_t>(pair[0]);
    const auto child = parse_integer<std::uint32_t>(pair[1]);
    if (parent && child) attachments.push_back({*parent, *child});
  }
  return attachments;
}

}  // namespace

void Decoder::feed(std::string_view message) {
  WireReader reader(message);
  switch (const char type = reader.letter()) {
    case 'B':
      read_begin(reader);
      break;
    case 'C':
      read_commit(reader);
      break;
    case 'R':
      read_relation(reader);
      break;
    case 'I':
      read_change(Change::Kind::insert, reader);
      break;
    case 'U':
      read_change(Change::Kind::update, reader);
      break;
    case 'D':
      read_change(Change::Kind::remove, reader);
      break;
    case 'T':
      read_truncate(reader);
      break;
    case 'M':
      read_message(reader);
      break;
    case 'O':  // A change counts wherever it came from, and types are read from the catalog.
    case 'Y':
      return;
    default:
      throw FormatError(fmt::format("a log message is of the unknown type {}", quoted(std::string(1, type))));
  }
  if (!reader.rest().empty()) throw FormatError("a log message is too long");
}

void Decoder::note_progress(model::Offset offset) {
  if (!transaction_) batch_.through = std::max(batch_.through, offset);
}

model::Batch Decoder::take() {
  weight_ = 0;
  return std::exchange(batch_, {.through = batch_.through});
}

void Decoder::read_begin(WireReader& reader) {
  if (transaction_) throw FormatError("a logged transaction begins inside another");
  const auto commit = reader.number<std::uint64_t>();
  constexpr std::uint64_t kYear2000 = 946'684'800'000'000;
  const auto time = reader.number<std::uint64_t>();
  commit_time_ = Micros(static_cast<Micros::rep>(time));
  transaction_ = {.id = reader.number<std::uint32_t>(),
                  .commit = commit,
                  .time = Micros(static_cast<Micros::rep>(time + kYear2000))};
}

void Decoder::read_commit(WireReader& reader) {
  reader.letter();
  const auto commit = reader.number<std::uint64_t>();
  const auto end = reader.number<std::uint64_t>();
  reader.number<std::uint64_t>();
  if (!transaction_ || transaction_->commit != commit) throw FormatError("a logged commit has no beginning");
  transaction_.reset();
  note_progress(end);
}

void Decoder::read_relation(WireReader& reader) {
  const auto id = reader.number<std::uint32_t>();
  const std::string_view schema = reader.string();
  model::Relation relation{.id = id, .name = fmt::format("{}.{}", schema, reader.string())};
  const bool full = reader.letter() == 'f';
  std::vector<bool> in_key;
  for (auto left = reader.number<std::uint16_t>(); left > 0; --left) {
    in_key.push_back((reader.number<std::uint8_t>() & 1U) != 0 && !full);
    relation.columns.emplace_back(reader.string());
    reader.bytes(8);  // The type and its modifier.
  }
  relations_[id] = {std::make_shared<const model::Relation>(std::move(relation)), std::move(in_key)};
}

void Decoder::read_change(Change::Kind kind, WireReader& reader) {
  const Known& known = find_relation(reader);
  const std::size_t columns = known.in_key.size();
  Change change{.kind = kind, .relation = known.relation, .bytes = std::string(reader.rest())};
  char image = reader.letter();
  const bool has_old = kind != Change::Kind::insert && (image == 'O' || image == 'K');
  if (has_old) {
    change.before = read_row(reader, columns, change.bytes);
    if (image == 'K') change.before = only_key(std::move(change.before), known.in_key);
    if (kind == Change::Kind::remove) {
      add(std::move(change));
      return;
    }
    image = reader.letter();
  }
  if (image != 'N' || kind == Change::Kind::remove) throw FormatError("a logged change lacks its row");
  change.after = read_row(reader, columns, change.bytes);
  if (kind == Change::Kind::update) {
    // With no old row, the key did not change.
    if (!has_old) change.before = only_key(change.after, known.in_key);
    fill_unchanged(change);
  }
  add(std::move(change));
}

void Decoder::read_truncate(WireReader& reader) {
  auto left = reader.number<std::uint32_t>();
  reader.letter();
  for (; left > 0; --left) add({.kind = Change::Kind::truncate, .relation = find_relation(reader).relation});
}

void Decoder::read_message(WireReader& reader) {
  const bool transactional = (reader.number<std::uint8_t>() & 1U) != 0;
  reader.number<std::uint64_t>();
  const std::string_view prefix = reader.string();
  const std::string_view content = reader.bytes(reader.number<std::uint32_t>());
  if (transactional && prefix == kDefinedMessagePrefix) read_defined(content);
  if (!transactional || prefix != kDdlMessagePrefix) return;
  model::Entry& current = entry();
  current.schema_changed = true;
  for (const model::Attachment& attachment : parse_attachments(content)) {
    current.attachments.push_back(attachment);
    weight_ += sizeof(attachment);
  }
}

// Any role can write such a message, so a strange one is no error.
void Decoder::read_defined(std::string_view content) {
  if (!content.starts_with("1 ")) return;
  for (const std::string_view digits : split(content.substr(2), ' ')) {
    if (digits.size() % 2 != 0 || digits.find_first_not_of("0123456789abcdef") != std::string_view::npos) continue;
    weight_ += entry().redefined.emplace_back(unhex(digits)).size() + sizeof(std::string);
  }
}

const Decoder::Known& Decoder::find_relation(WireReader& reader) const {
  const auto found = relations_.find(reader.number<std::uint32_t>());
  if (found == relations_.end()) throw FormatError("a logged change is of a table that was never described");
  return found->second;
}

model::Entry& Decoder::entry() {
  if (!transaction_) throw FormatError("a logged change is outside any transaction");
  if (batch_.entries.empty() || batch_.entries.back().commit != transaction_->commit) {
    batch_.entries.push_back(
        {.transaction = transaction_->id, .commit = transaction_->commit, .time = transaction_->time});
    weight_ += sizeof(model::Entry);
  }
  return batch_.entries.back();
}

void Decoder::add(Change change) {
  weight_ += change.weight();
  entry().changes.push_back(std::move(change));
}

}  // namespace freshet::postgres
