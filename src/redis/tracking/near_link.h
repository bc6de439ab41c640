#pragma once

#include <string>

#include "model/store/notice_link.h"
#include "redis/client/layout.h"
#include "redis/tracking/tracking_connection.h"

namespace freshet::redis {

class NearLink final : public model::NoticeLink {
 public:
  /// Connects to the primary at `host`, one of `endpoint`'s. `name` is the follower's.
  NearLink(Endpoint endpoint, Host host, std::string_view name, Duration timeout);

  Round fetch(std::span<const model::HotKey> keys) override;
  model::Notices take_notices() override;
  std::string read_manifest() override;

  /// Returns once there may be notices to take, or `bell` can be read, or `deadline` has come.
  void await(Instant deadline, const net::Descriptor& bell);

 private:
  /// Throws ConnectionError if the server is no longer the primary that it was.
  void find_node();

  Endpoint endpoint_;
  std::string name_;
  Node node_;
  TrackingConnection tracking_;
};

}  // namespace freshet::redis
