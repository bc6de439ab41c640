#pragma once

#include <string>

#include "protocol/store.h"
#include "redis/commands.h"
#include "redis/connection.h"

namespace freshet::redis {

class Store final : public protocol::Store {
 public:
  /// Throws ConnectionError.
  Store(const Endpoint& endpoint, std::string_view name, Duration timeout = std::chrono::seconds(5));

  std::string read_watermark() override;
  protocol::Checkpoint read_checkpoint() override;
  bool replace_checkpoint(std::string_view expected, const protocol::Checkpoint& next) override;
  void invalidate(std::span<const std::string> keys, const std::optional<protocol::Position>& begun) override;
  protocol::ScanPage scan(std::uint64_t cursor, std::string_view glob, std::size_t count) override;
  Micros time() override;
  std::string server() const override { return server_; }

  Connection& connection() { return connection_; }

 private:
  Connection connection_;
  std::string watermark_key_;
  std::string manifest_key_;
  std::string server_;
};

}  // namespace freshet::redis
