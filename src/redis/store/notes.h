#pragma once

#include <string>

#include "model/store/notes.h"
#include "redis/client/client.h"

namespace freshet::redis {

/// Keeps each note of the follower called `name` in a string: the line "v1", and then its text. This connects only once
/// it is used.
class Notes final : public model::Notes {
 public:
  Notes(Endpoint endpoint, std::string_view name);

  void put(std::string_view name, std::string_view text, Millis ttl) override;
  std::string get(std::string_view name) override;

 private:
  Client client_;
  std::string prefix_;
};

}  // namespace freshet::redis
