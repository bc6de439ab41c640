#pragma once

#include <map>
#include <string>

#include "fakes/memory_redis.h"
#include "model/guard.h"
#include "model/store/notice_link.h"

namespace freshet::fakes {

/// A tracking connection to a MemoryRedis. It finds out what has changed by comparing, so a test that changes a key and
/// changes it back must call announce() in between.
class MemoryNoticeLink : public model::NoticeLink {
 public:
  explicit MemoryNoticeLink(MemoryRedis& redis) : redis_(redis) {}

  Round fetch(std::span<const model::HotKey> keys) override {
    announce();
    Round round{.reading = {redis_.read_watermark(), redis_.clock}};
    for (const model::HotKey& hot : keys) {
      const std::string guard = model::guard_key(hot.key);
      const std::string& holder = redis_.get(hot.key) ? hot.key : guard;
      model::Fetched& fetched = round.keys.emplace_back();
      if (!redis_.get(holder)) continue;
      tracked[holder] = redis_.get(holder);
      if (redis_.get(guard)) tracked[guard] = redis_.get(guard);
      fetched.seen = redis_.peek(hot.key);
      if (const Micros expires = redis_.items.at(holder).expires; expires != Micros::max())
        fetched.ttl = std::chrono::floor<Millis>(expires - redis_.clock);
    }
    tracked[MemoryRedis::kWatermarkKey] = redis_.get(MemoryRedis::kWatermarkKey);
    return round;
  }

  model::Notices take_notices() override { return std::exchange(sent, {}); }
  std::string read_manifest() override { return redis_.read_manifest(); }

  /// Adds to `sent`.
  void announce() {
    std::erase_if(tracked, [this](const auto& entry) {
      const auto& [name, value] = entry;
      if (redis_.get(name) == value) return false;
      if (name == MemoryRedis::kWatermarkKey) {
        sent.of_watermark = true;
      } else {
        sent.keys.emplace_back(model::guarded_key(name).value_or(name));
      }
      return true;
    });
  }

  std::map<std::string, model::Value> tracked;
  model::Notices sent;

 private:
  MemoryRedis& redis_;
};

}  // namespace freshet::fakes
