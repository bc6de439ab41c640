#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/store/fill_store.h"

namespace freshet::model {

/// SQL will not take a write, however often it is tried.
class Refused : public Error {
 public:
  using Error::Error;
};

/// A client's write to a key. With no value, it is a delete.
struct KeyWrite {
  std::string key;
  Value value;
};

/// The id of an entry of a Redis stream.
struct EntryId {
  std::uint64_t millis = 0;
  std::uint64_t sequence = 0;

  /// Reads "1700000000000-3". Throws FormatError.
  static EntryId parse(std::string_view text);
  std::string text() const;

  auto operator<=>(const EntryId&) const = default;
};

struct BacklogEntry {
  std::string generation;  ///< Names a stream on one server process. Ids can be compared only within one.
  EntryId id;
  KeyWrite write;
};

/// How far SQL has got in one generation.
struct FlushMark {
  std::string generation;
  EntryId last;
  std::string refusal;  ///< Why the entry `last` was passed over; empty if it was applied.

  bool operator==(const FlushMark&) const = default;
};

/// The writes that have been acknowledged and are not known to be in SQL, in order. Calls throw Error.
class Backlog {
 public:
  virtual ~Backlog() = default;

  virtual std::vector<BacklogEntry> oldest(std::size_t count) = 0;

  /// In one atomic step, removes the entries at the front that `mark` covers, and the overlays that show them. A
  /// refused one becomes a dead letter. Safe to repeat.
  virtual void settle(const FlushMark& mark) = 0;
};

/// The database, as the flusher needs it. Calls throw Error; whether a commit that threw took effect is unknown.
class FlushTarget {
 public:
  virtual ~FlushTarget() = default;

  /// The mark of a new generation is before all ids.
  virtual FlushMark read_mark(const std::string& generation) = 0;

  /// In one transaction, moves the mark and makes the writes in order. Does nothing if the mark is no longer `from`,
  /// or if it throws Refused.
  virtual void commit(const FlushMark& from, const FlushMark& to, std::span<const KeyWrite* const> writes) = 0;
};

}  // namespace freshet::model
