#pragma once

#include <string>
#include <string_view>

#include "model/store/requests.h"
#include "redis/client/client.h"

namespace freshet::redis {

/// Keeps the requests for the follower called `name` in one string: the line "v1", then a record for each. It expires
/// ten seconds after the last was added. This connects only once it is used.
class Requests : public model::Requests {
 public:
  /// Each `list` has a reader of its own in the leader.
  Requests(Endpoint endpoint, std::string_view name, std::string_view list = "requests");

  void send(const model::Request& request) override;
  std::vector<model::Request> take() override;

 private:
  Client client_;
  std::string key_;
};

}  // namespace freshet::redis
