#include "model/level.h"

#include <gtest/gtest.h>

#include "fakes/memory_redis.h"
#include "follower/watermark_writer.h"
#include "support/labels.h"

namespace freshet::model {
namespace {

using namespace std::chrono_literals;
using enum Level::Kind;

LABEL_FILE({quick});

const std::string kEra = "0123456789abcdef";

class Judging : public testing::Test {
 protected:
  Judging() {
    follower::WatermarkWriter(redis).claim(
        {.era = kEra, .begun = 120, .applied = 100, .as_of = 10s, .sweeping = {{"item:9", ""}}},
        {.rules = {{"item", {"item:", "\\d+"}}}});
  }

  Evidence at(Micros time) {
    return {WatermarkParser([this] { return redis.read_manifest(); }).of(redis.read_watermark()), time};
  }
  Verdict verdict(const Level& level, Micros time = 10s, std::string_view key = "item:1") {
    return judge(level, at(time), key);
  }
  Offset floor(const Level& level, Micros time = 10s, std::string_view key = "item:1") {
    return replica_floor(level, at(time), key).value_or(Position()).offset;
  }

  fakes::MemoryRedis redis;
};

TEST_F(Judging, WithinGoesByTheShardsClockAndDistrustsOneThatWasSetBack) {
  EXPECT_EQ(verdict({within, 100ms}, 10s + 99ms), Verdict::fresh);
  EXPECT_EQ(verdict({within, 100ms}, 10s + 100ms), Verdict::stale);
  EXPECT_EQ(verdict({within, 1h}, 9s), Verdict::stale);
}

TEST_F(Judging, APositionIsWorthWaitingForOnlyWhileTheFollowerIsAlive) {
  EXPECT_EQ(verdict({after, {}, Position{kEra, 100}}, 1h), Verdict::fresh);
  EXPECT_EQ(verdict({after, {}, Position{kEra, 101}}), Verdict::soon);
  EXPECT_EQ(verdict({after, {}, Position{kEra, 101}}, 12s), Verdict::stale);
  EXPECT_EQ(verdict({latest, {}, Position{"0123456700000000", 1}}), Verdict::stale);
  EXPECT_EQ(verdict({latest}), Verdict::stale);
}

TEST_F(Judging, AWatermarkSpeaksOnlyForItsRulesKeysAndNotBeforeTheirSweep) {
  for (const char* key : {"session:1", "item:1:lock", "item:9"}) {
    EXPECT_EQ(verdict({within, 1h}, 10s, key), Verdict::stale) << key;
    EXPECT_EQ(verdict({eventual}, 10s, key), Verdict::fresh) << key;
    EXPECT_EQ(floor({eventual}, 10s, key), 0) << key;
  }
}

TEST_F(Judging, AWatermarkWithoutItsRulesSpeaksForNothing) {
  redis.items.erase(fakes::MemoryRedis::kManifestKey);
  EXPECT_EQ(verdict({within, 1h}), Verdict::stale);
}

TEST_F(Judging, AReplicaNeedsBegunAndTheReadersOwnPosition) {
  EXPECT_EQ(floor({eventual}), 120);
  EXPECT_EQ(floor({after, {}, Position{kEra, 110}}), 120);
  EXPECT_EQ(floor({latest, {}, Position{kEra, 130}}), 130);
  EXPECT_EQ(floor({within, 1s}), 120);
  EXPECT_EQ(floor({within, 1s}, 12s), 0);
}

}  // namespace
}  // namespace freshet::model
