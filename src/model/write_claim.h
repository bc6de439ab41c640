#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"

namespace freshet::model {

// Whether to keep what an application writes to a rule's key. See redis/store/misses.h and model/recent_changes.h.

/// What a key's open misses say of a write.
enum class Standing {
  unasked,    ///< No miss is open.
  unchanged,  ///< None is, but it brings the very value that an answer has left.
  answer,     ///< It answers a miss, and no invalidation has come since any that it could be.
  repeated,   ///< So many answers in a row have brought this same value that one of them was such.
  continued,  ///< It is a further part of an answer that was kept.
  suspect,    ///< It may answer a miss that an invalidation has overtaken.
  torn,       ///< It may be a further part of a fill whose earlier part was refused.
};

/// What Redis has said on beginning a write. Times are by its clock.
struct WriteClaim {
  std::string witness;
  Standing standing = Standing::unasked;
  bool exists = false;
  Micros missed{0};          ///< An answer's load began no earlier.
  Micros counted_since{0};   ///< No miss since then has been lost from the count.
  std::int64_t deletes = 0;  ///< By applications, since the oldest open miss.
};

/// What a shard may have lost within the fill window.
enum class Loss {
  none,
  reset,      ///< It has been flushed or restarted, or has failed over.
  evictions,  ///< Any key, at any time.
};

/// What the writer's connection last did with the key.
enum class LastRead {
  none,
  later_miss,  ///< It missed under the present witness, and has no earlier miss to answer.
  earlier,     ///< It had a hit, or a miss or a fill that an invalidation has overtaken.
};

struct WriteCircumstances {
  bool changed = true;  ///< A row behind the key may have changed since `window_start`.
  Micros window_start{0};
  Loss loss = Loss::none;
  LastRead last_read = LastRead::none;
};

enum class WriteSource {
  refused,
  own,
  doubtful,  ///< It may be an answer, or not. So it is judged as one, and vouched for as little as the application's
             ///< own.
  loaded,
};

/// The circumstances must have been read after the claim was made.
WriteSource judge_write(const WriteClaim& claim, const WriteCircumstances& circumstances);

}  // namespace freshet::model
