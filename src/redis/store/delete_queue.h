#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "redis/client/client.h"

namespace freshet::redis {

/// Keys to delete later, kept in Redis so that any process can do it. It is a sorted set whose key ends in its format
/// version: the score is the due time by Redis's clock, and the member is sixteen random hex digits and the key.
/// Calls throw Error. Thread-safe.
class DeleteQueue {
 public:
  DeleteQueue(Client& client, std::string_view name, std::size_t capacity = 1'000'000);

  /// Returns false, and queues nothing, if the queue is full.
  bool add(std::string_view key, Millis delay);

  /// Deletes some of the keys that are due. An entry goes only after its key has, so a worker that dies loses nothing.
  /// Returns how long it is until the next is due; nothing if there is none.
  std::optional<Millis> work();

 private:
  Client& client_;
  std::string key_;
  std::size_t capacity_;
};

}  // namespace freshet::redis
