#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/write_claim.h"
#include "redis/resp/resp.h"

namespace freshet::redis {

// Guarded cache-aside. Nobody can tell which miss a write answers, so Redis counts each key's open misses, and keeps a
// witness in its guard. A miss that finds the witness gone puts a new one there, and the misses that are open then are
// suspects: each could bring a value from before the invalidation. A write is an answer if a miss is open, the witness
// is in place, and either
// - every suspect is older than the fill window, or
// - more writes in a row have brought this same value than there are suspects, so that one of them was no suspect.
// The second is what lets a key be cached whose misses always overlap.
//
// A write is the client's own command, between two scripts. The first takes a miss off the count and sees that there is
// a witness. The second removes the key unless that is still there, and otherwise notes the value's model::Origin.

/// How long an open miss is remembered, so that an answer that is too late is still refused if it was overtaken.
inline Millis miss_memory(Millis window) {
  return std::max<Millis>(10 * window, std::chrono::minutes(1));
}

/// The longest pause between the commands of one fill.
inline Millis fill_pause(Millis window) {
  return std::min<Millis>(window, std::chrono::seconds(1));
}

/// Adds a command that opens a miss. Send the client its nil only after the reply, which is the witness; or the number
/// 0, if the key `must_be_string` and is not. `hidden` is the time of the Origin of a value that was too old for the
/// client. If that value is still there, the answer replaces it.
void add_miss(Pipeline& pipeline, std::string_view key, Millis window, bool must_be_string,
              std::optional<Micros> hidden);

/// In place of that while the key's slot is moving, and its guard may be on another node. No answer to it will be kept.
void add_blind_miss(Pipeline& pipeline, std::string_view key, Millis window);

struct WriteBegin {
  Millis window{0};
  bool may_answer = true;
  bool partial = false;      ///< It could be one of a fill's several commands.
  bool begins_fill = false;  ///< Its connection has a miss to answer.
  bool follows_hit = false;  ///< Its connection has seen the value, and may mean to change it.
  std::string continues;     ///< The witness of the answer that its connection has just given.
  std::string digest;        ///< Of what it writes. A short string is its own, after "=".
};

void add_write_begin(Pipeline& pipeline, std::string_view key, const WriteBegin& begin);

/// Reads the reply to that. Throws FormatError.
model::WriteClaim write_claim_in(const Reply& reply);

struct WriteEnd {
  enum class Effect {
    expire,  ///< At most the key's time to live has changed.
    shrink,
    erase,   ///< For this one alone, the script runs before the command.
    change,  ///< It adds to what is there, or may have done nothing.
    create,  ///< It has done nothing if there was a value.
    replace,
  };

  Effect effect = Effect::expire;
  model::WriteSource source = model::WriteSource::own;
  model::WriteClaim claim;  ///< Empty for a command that adds nothing.
  std::string basis;        ///< See model::Origin.
  Millis ttl{0};            ///< For an answer that has none.
  Millis window{0};
  Millis tear{0};        ///< The further parts of its fill are refused for this long.
  bool lingers = false;  ///< The count of misses stays though it is zero, to show that it was not evicted.
};

/// The command that ends a write. Its reply is 1 if the write is kept.
std::vector<std::string> write_end_command(std::string_view key, const WriteEnd& end);

}  // namespace freshet::redis
