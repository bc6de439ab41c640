#include "explorer/near_process.h"

#include <fmt/format.h>

#include "base/error.h"
#include "explorer/world.h"
#include "reader/near/near_feed.h"

namespace freshet::explorer {

class NearProcess::Link final : public model::NoticeLink {
 public:
  Link(Stage& stage, NearProcess& process) : stage_(stage), process_(process), world_(process.world_) {}

  Round fetch(std::span<const model::HotKey> keys) override {
    stage_.pause();
    if (process_.state_ == State::moved) process_.state_ = State::cut;
    require_link();
    Round round = process_.server_.fetch(keys);
    process_.is_watermark_old_ = false;
    was_announced_ = std::exchange(process_.server_.sent.of_watermark, false);
    round.reading.watermark = shown(std::move(round.reading.watermark));
    for (std::size_t index = 0; index < keys.size(); ++index) {
      const model::Seen& seen = round.keys[index].seen;
      stage_.record(fmt::format("fetches {} as {}", keys[index].key, seen.value.value_or("no value")),
                    seen.origin.guard(std::to_string(static_cast<int>(seen.state))));
    }
    stage_.record("fetches the watermark", round.reading.watermark + std::to_string(round.reading.time.count()));
    process_.is_fetching_ = !keys.empty();
    stage_.pause();
    process_.is_fetching_ = process_.has_forgotten_ = false;
    // All else that the feed has learnt is in the cache, which describe() looks at.
    stage_.forget();
    stage_.record({}, round.reading.watermark + std::to_string(round.reading.time.count()));
    holds_notices_back_ = world_.breaks(Breach::notices_after_watermark);
    for (std::size_t index = 0; world_.breaks(Breach::overlapped_fetch_kept) && index < keys.size(); ++index)
      std::erase(process_.server_.sent.keys, keys[index].key);
    return round;
  }

  model::Notices take_notices() override {
    if (std::exchange(holds_notices_back_, false)) return {.of_watermark = true};
    model::Notices notices = process_.server_.take_notices();
    if (!notices.keys.empty()) stage_.record(fmt::format("hears of {}", fmt::join(notices.keys, " ")));
    process_.is_watermark_old_ = process_.is_watermark_old_ || notices.of_watermark;
    notices.of_watermark = std::exchange(was_announced_, false) || notices.of_watermark;
    return notices;
  }

  std::string read_manifest() override {
    stage_.record({}, world_.redis.read_manifest());
    return world_.redis.read_manifest();
  }

  void require_link() {
    if (process_.state_ != State::cut) return;
    process_.state_ = State::up;
    if (!world_.breaks(Breach::copies_outlast_their_link)) throw ConnectionError("Redis closed the connection");
  }

 private:
  /// With the breach, every watermark seems to be of one term, and none to be missing.
  std::string shown(std::string watermark) {
    if (!world_.breaks(Breach::copies_outlast_a_swap)) return watermark;
    if (watermark.empty()) return last_;
    model::Watermark mark = model::Watermark::decode(watermark);
    mark.nonce = 0;
    return last_ = mark.encode();
  }

  Stage& stage_;
  NearProcess& process_;
  World& world_;
  bool holds_notices_back_ = false;
  bool was_announced_ = false;
  std::string last_;
};

// The lease and the life would end every copy whenever time passes, and so hide what else should have.
NearProcess::NearProcess(World& world)
    : world_(world),
      cache_({reader::NearCache::kLeastMemory, std::chrono::hours(1), std::chrono::hours(1)}, *this,
             [this](std::string_view) { return inbox_; }),
      server_(world.redis) {
  for (const std::string_view key : world.layout.keys) cache_.offer({key}, 0);
}

Instant NearProcess::now() const {
  return Instant(world_.breaks(Breach::near_clock_stopped) ? std::chrono::hours(2)
                                                           : world_.redis.clock + std::chrono::hours(1));
}

void NearProcess::warm() {
  for (const std::string_view key : world_.layout.keys) cache_.offer({key}, 0);
}

void NearProcess::play_feed(Stage& stage) {
  for (;;) {
    stage.forget();
    try {
      Link link(stage, *this);
      reader::NearFeed feed(cache_, inbox_, link);
      for (bool has_watermark = false;;) {
        const auto must_fetch = [&] {
          return !has_watermark || is_watermark_old_ || server_.sent.of_watermark || state_ == State::moved ||
                 cache_.has_hot_keys(*inbox_);
        };
        stage.pause_early([&] { return must_fetch() || !server_.sent.keys.empty() || state_ == State::cut; });
        link.require_link();
        if (must_fetch()) {
          feed.fetch();
          has_watermark = true;
        } else {
          stage.end_early_pause();
          feed.hear();
        }
      }
    } catch (const Error& error) {
      stage.record(fmt::format("starts again: {}", error.what()));
    }
  }
}

void NearProcess::announce() {
  server_.announce();
}

void NearProcess::cut(bool unnoticed) {
  server_.tracked.clear();
  server_.sent = {};
  state_ = unnoticed ? State::moved : State::cut;
}

void NearProcess::lose_keys_silently() {
  for (auto& [name, value] : server_.tracked) value = world_.redis.get(name);
}

void NearProcess::describe(Fingerprint& fingerprint) const {
  for (const std::string_view key : world_.layout.keys) {
    model::Value value;
    const model::Verdict verdict = cache_.find({key}, {}, value);
    fingerprint.add(verdict == model::Verdict::fresh ? value.value_or("no row") : "no copy");
  }
  for (const auto& [key, hot] : inbox_->hot) fingerprint.add(key);
  fingerprint.add(has_forgotten_ ? 1U : 0U);
  fingerprint.add(static_cast<std::uint64_t>(state_) * 2 + (server_.sent.of_watermark || is_watermark_old_ ? 1 : 0));
  for (const auto& [name, value] : server_.tracked) fingerprint.add(name);
  fingerprint.add(server_.sent.keys.size());
  for (const std::string& key : server_.sent.keys) fingerprint.add(key);
}

}  // namespace freshet::explorer
