#pragma once

#include <string>
#include <string_view>

#include "model/store/store.h"
#include "redis/client/connection.h"

namespace freshet::redis {

/// Reads and writes the checkpoint on one server, over the connection that carries the follower's deletes.
class Checkpointer {
 public:
  /// `connection` must outlive it.
  Checkpointer(Connection& connection, std::string watermark_key, std::string manifest_key);

  void use_keys(std::string watermark_key, std::string manifest_key);
  const std::string& watermark_key() const { return watermark_key_; }

  void add_read(Pipeline& pipeline) const;
  static model::Checkpoint checkpoint_in(const Reply& reply);
  model::Checkpoint read();

  /// Adds the command for model::Store::replace_checkpoint(), which replies 1 if it wrote.
  void add_replace(Pipeline& pipeline, std::string_view expected, const model::Checkpoint& next);

  /// For when that has not written. If the reason is that Redis has evicted the checkpoint, it writes `next` all the
  /// same, and returns true: the server has had every delete, and a purge would only be followed by the next eviction.
  bool restore(std::string_view expected, const model::Checkpoint& next);

  /// The last manifest that it has been given.
  const std::string& manifest() const { return manifest_; }

  /// The replication id, and the one from before the server was promoted. Empty if the server will not say.
  const std::string& server() const { return server_; }
  const std::string& former_server() const { return former_server_; }

 private:
  std::string ask_about_server();

  Connection& connection_;
  std::string watermark_key_;
  std::string manifest_key_;
  std::string manifest_;
  std::string server_;
  std::string former_server_;
  std::string evictions_;
  std::string swaps_;
};

}  // namespace freshet::redis
