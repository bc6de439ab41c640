#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/key_pattern.h"
#include "model/store/fill_store.h"

namespace freshet::model {

/// A transaction failed for one of its writes, and has changed nothing.
class WriteFailed : public Error {
 public:
  using Error::Error;

  std::optional<std::size_t> place;  ///< Of that write, if it is known.
};

/// SQL will not take a write, however often it is tried.
class Refused : public WriteFailed {
 public:
  using WriteFailed::WriteFailed;
};

/// A write may work later: once a lock has gone, or someone has mended a table or a grant.
class Blocked : public WriteFailed {
 public:
  using WriteFailed::WriteFailed;

  bool by_lock = false;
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

/// Writes that the flusher has passed over, and will come back to.
struct Hold {
  KeyPattern keys;          ///< With no `rest`, it is one key.
  EntryId first;            ///< It has the writes to those from here on.
  bool is_blocked = false;  ///< The first of them failed by itself, and does not just wait for another.
  bool deletes = false;     ///< One of them is a delete.

  bool operator==(const Hold&) const = default;
};

/// One walk through the backlog. SQL has dealt with each entry up to `last`, but for those that are held.
struct Pass {
  EntryId last;
  std::vector<Hold> holds;

  bool operator==(const Pass&) const = default;
};

/// How far SQL has got in one generation.
struct FlushMark {
  std::string generation;
  Pass pass;
  /// While `pass` goes over ground again for the writes that were held, this speaks for what it has yet to reach.
  std::optional<Pass> earlier;
  std::string refusal;  ///< Why SQL will never have the entry `refused`. Empty if there is no such entry.
  EntryId refused;

  /// Whether all is dealt with up to one entry, and nothing beyond it.
  bool is_plain() const { return pass.holds.empty() && !earlier; }
  bool operator==(const FlushMark&) const = default;
};

/// Some entries of one generation, which SQL has dealt with.
struct Settlement {
  std::string generation;
  EntryId last;
  std::string refusal;        ///< Why the entry `last` becomes a dead letter; empty if it does not.
  EntryId first;              ///< By default, from the front.
  std::vector<EntryId> kept;  ///< Those in between that stay.
};

/// The writes that have been acknowledged and are not known to be in SQL, in order. Calls throw Error.
class Backlog {
 public:
  virtual ~Backlog() = default;

  /// The first `count` that are later than `id`.
  virtual std::vector<BacklogEntry> after(EntryId id, std::size_t count) = 0;
  std::vector<BacklogEntry> oldest(std::size_t count) { return after({}, count); }

  /// In one atomic step, removes the entries and the overlays that show them. Safe to repeat.
  virtual void settle(const Settlement& settlement) = 0;
};

/// The database, as the flusher needs it. Calls throw Error; whether a commit that threw took effect is unknown.
class FlushTarget {
 public:
  virtual ~FlushTarget() = default;

  /// The mark of a new generation is before all ids.
  virtual FlushMark read_mark(const std::string& generation) = 0;

  /// In one transaction, moves the mark and makes the writes in order. Does nothing if the mark is no longer `from`,
  /// or if it throws WriteFailed. If `hurried`, it waits for a lock as briefly as it can.
  virtual void commit(const FlushMark& from, const FlushMark& to, std::span<const BacklogEntry* const> writes,
                      bool hurried) = 0;
};

}  // namespace freshet::model
