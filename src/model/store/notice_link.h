#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/store/fill_store.h"

namespace freshet::model {

/// A key that a near cache would like a copy of.
struct HotKey {
  std::string key;
  bool is_hash = false;
  std::size_t bytes = 0;  ///< Of its value.
};

struct Fetched {
  Seen seen;                  ///< Empty if it has another type, is on another shard, or has changed meanwhile.
  std::optional<Millis> ttl;  ///< Nothing if it has no end.
};

struct Notices {
  std::vector<std::string> keys;  ///< They have been written or removed since they were fetched.
  bool of_all = false;            ///< So may any other have been.
  bool of_watermark = false;
};

/// One connection to one shard, on which the shard says when what was read has changed. It never reconnects. Calls
/// throw Error, after which it is of no use. Not thread-safe.
class NoticeLink {
 public:
  virtual ~NoticeLink() = default;

  struct Round {
    std::vector<Fetched> keys;
    Reading reading;
  };

  /// Reads `keys`, and then the watermark.
  virtual Round fetch(std::span<const HotKey> keys) = 0;

  /// Those that are new. They include one for each change that came before the end of the last fetch(), to a key that
  /// a fetch() has given. It does not wait.
  virtual Notices take_notices() = 0;

  /// See FillStore::read_manifest().
  virtual std::string read_manifest() = 0;
};

}  // namespace freshet::model
