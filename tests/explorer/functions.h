#pragma once

#include "explorer/staged_store.h"
#include "model/store/requests.h"
#include "model/store/stamp_store.h"

namespace freshet::explorer {

/// What cached functions need of Redis beside a StagedStore, over the same link.
class StagedMemoStore final : public model::StampStore, public model::Requests {
 public:
  StagedMemoStore(Stage& stage, World& world, StagedStore& link) : stage_(stage), world_(world), link_(link) {}

  std::vector<std::string> take(std::span<const std::string> stamps, Millis life) override;
  void send(const model::Request& request) override;
  std::vector<model::Request> take() override;

 private:
  Stage& stage_;
  World& world_;
  StagedStore& link_;
};

/// Puts a process on the stage that makes `calls` through a gateway of its own.
void cast_caller(Stage& stage, World& world, const std::string& name, std::vector<Call> calls);

/// The values that calls could now get from Redis, by the key that each was read as.
std::multimap<std::string, std::string> valid_results(const World& world);

}  // namespace freshet::explorer
