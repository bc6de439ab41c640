#pragma once

#include <optional>
#include <string_view>

#include "protocol/vouching.h"

namespace freshet::protocol {

/// How old a value may be.
struct Level {
  enum class Kind { eventual, within, after, latest };

  Kind kind = Kind::eventual;
  Micros age{0};  ///< For `within`.
  /// For `after`, the token. For `latest`, a barrier taken since the read began; nothing if none could be had.
  std::optional<Position> position;
};

/// A watermark as a reader has just seen it.
struct Evidence {
  std::shared_ptr<const Voucher> voucher;  ///< Null if there is none.
  Micros time{0};                          ///< By the shard's clock, since the read began.
};

enum class Verdict {
  fresh,
  soon,  ///< The follower is alive and about to get there.
  stale,
};

/// Whether a value of `key`, read no earlier than `evidence`, meets `level`.
Verdict judge(const Level& level, const Evidence& evidence, std::string_view key);

/// What a replica must have replayed to serve a load of `keys` at `level`; nothing if only the primary may. If the
/// value is to be stored, `evidence` must have been read after its lease was taken.
std::optional<Position> replica_floor(const Level& level, const Evidence& evidence, FillStore::Keys keys);

}  // namespace freshet::protocol
