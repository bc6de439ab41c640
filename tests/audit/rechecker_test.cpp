#include "audit/compare/rechecker.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "audit/watch/watch.h"
#include "fakes/manual_clock.h"
#include "support/labels.h"

namespace freshet::audit {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

LABEL_FILE({quick});

/// A cache and a database that a test changes between two looks.
class Looks : public testing::Test {
 protected:
  struct Cached {
    std::string value;
    std::optional<Millis> ttl = 10min;
  };

  CompareBatch compare_batch() {
    return [this](const rules::Route&, std::span<const std::string> keys, Scrutiny) {
      if (down_) throw ConnectionError("down");
      std::vector<Sighting> sightings(keys.size());
      for (std::size_t index = 0; index < keys.size(); ++index) {
        const auto found = cache_.find(keys[index]);
        if (found == cache_.end()) continue;
        const auto& [value, ttl] = found->second;
        sightings[index] = {true,
                            ttl,
                            std::hash<std::string>()(value),
                            {value == rows_[keys[index]] ? Comparison::Result::same : Comparison::Result::differs}};
        sightings[index].proper_key = proper_key_;
      }
      return sightings;
    };
  }

  /// Calls `before` with the number of each look after the first.
  std::string verdict_on(const std::function<void(int)>& before, RecheckOptions options = {}) {
    std::string said;
    Rechecker rechecker(compare_batch(), clock_, std::move(options), [&said](const KeyVerdict& verdict) {
      said += !verdict.sighting.present ? "skipped" : verdict.is_stale() ? "stale" : "fresh";
      said += verdict.is_misspelled() ? ", misspelled" : "";
      said += verdict.no_ttl ? ", no TTL" : "";
    });
    rechecker.open(route_, std::vector<std::string>{"k:1"});
    for (int look = 1; rechecker.due(); ++look) {
      clock_.sleep(*rechecker.due() - clock_.now());
      before(look);
      rechecker.step();
    }
    return said;
  }

  std::string proper_key_;

  std::shared_ptr<const rules::Route> make_route() const {
    return std::make_shared<rules::Route>(rules_[0], rules::RouteBasis{.shapes = {{"[0-9]+"}}});
  }

  void allow_staleness(Millis allowed) {
    rules_[0].max_staleness = allowed;
    route_ = make_route();
  }

  void pass(Watch& watch, Duration time) {
    for (const Instant end = clock_.now() + time; clock_.now() < end; clock_.sleep(10ms)) watch.step();
  }

  /// "consistent/inconsistent/undecided" at each age.
  static std::vector<std::string> spell(const Watch& watch) {
    std::vector<std::string> ages;
    for (const AgeTally& tally : watch.tallies())
      ages.push_back(fmt::format("{}/{}/{}", tally.consistent, tally.inconsistent, tally.undecided));
    return ages;
  }

  fakes::ManualClock clock_;
  rules::Rules rules_{{.key = rules::KeyTemplate("k:{id}"), .on = {{.table = "t"}}}};
  std::shared_ptr<const rules::Route> route_ = make_route();
  std::map<std::string, Cached> cache_{{"k:1", {"old"}}};
  std::map<std::string, std::string> rows_{{"k:1", "new"}};
  bool down_ = false;
};

TEST_F(Looks, AKeyIsMisspelledOnlyIfItOutlastsTheDeleteForItsRespelledRow) {
  rows_["k:1"] = "a";
  cache_["k:1"] = {"a"};
  proper_key_ = "k:01";
  EXPECT_EQ(verdict_on([](int) {}), "fresh, misspelled");
  EXPECT_EQ(verdict_on([&](int look) { proper_key_ = look == 4 ? "" : proper_key_; }), "fresh");
  proper_key_ = "k:01";
  EXPECT_EQ(verdict_on([&](int look) { cache_.erase(look == 4 ? "k:1" : ""); }), "skipped");
}

TEST_F(Looks, AccuseWhatStaysWrongForTheWholeGrace) {
  const Instant began = clock_.now();
  EXPECT_EQ(verdict_on([this](int look) { rows_["k:1"] = std::to_string(look); }), "stale");
  EXPECT_EQ(clock_.now() - began, 1s);
}

TEST_F(Looks, WaitOutMaxStalenessBeforeTheyAccuse) {
  allow_staleness(30s);
  const Instant began = clock_.now();
  EXPECT_EQ(verdict_on([&](int) { EXPECT_GE(clock_.now() - began, 30s); }), "stale");
  EXPECT_EQ(verdict_on([this](int) { cache_.clear(); }), "skipped");
}

TEST_F(Looks, CannotCompareWhatMayBeStaleForLongerThanTheyWait) {
  allow_staleness(1h);
  std::vector<KeyVerdict> verdicts;
  Rechecker(compare_batch(), clock_, {}, [&verdicts](KeyVerdict verdict) {
    verdicts.push_back(std::move(verdict));
  }).open(route_, std::vector<std::string>{"k:1"});
  ASSERT_EQ(verdicts.size(), 1U);
  EXPECT_FALSE(verdicts[0].is_stale());
  EXPECT_THAT(verdicts[0].sighting.comparison.detail, testing::HasSubstr("max_staleness"));
}

TEST_F(Looks, ExcuseAWriteInFlight) {
  EXPECT_EQ(verdict_on([this](int look) { look == 5 ? cache_.clear() : void(); }), "skipped");
  cache_["k:1"] = {"old"};
  EXPECT_EQ(verdict_on([this](int look) { cache_["k:1"].value = look == 5 ? "new" : "old"; }), "fresh");
  cache_["k:1"] = {"old"};
  EXPECT_EQ(verdict_on([this](int look) { cache_["k:1"].value = std::to_string(look); }), "skipped");
}

TEST_F(Looks, GoOnWhileTheSameBytesKeepBeingStored) {
  const auto renewing = [this](int right_at) {
    return [this, right_at](int look) { cache_["k:1"] = {look == right_at ? "new" : "old", 10min + Millis(look)}; };
  };
  EXPECT_EQ(verdict_on(renewing(15)), "fresh");
  cache_["k:1"] = {"old"};
  EXPECT_EQ(verdict_on(renewing(-1)), "stale");
}

TEST_F(Looks, WaitForAFollowerButNotForEver) {
  bool owes = true;
  const RecheckOptions options{.follower_owes = [&owes](std::string_view, Instant) { return owes; }};
  const Instant began = clock_.now();
  EXPECT_EQ(verdict_on([](int) {}, options), "stale");
  EXPECT_EQ(clock_.now() - began, Rechecker::kPatience);
  EXPECT_EQ(verdict_on(
                [&](int look) {
                  owes = look < 50;
                  owes ? void() : cache_.clear();
                },
                options),
            "skipped");
}

TEST_F(Looks, GiveAnExpireTimeToFollowItsSet) {
  cache_["k:1"] = {"new", std::nullopt};
  EXPECT_EQ(verdict_on([](int) {}), "fresh, no TTL");
  EXPECT_EQ(verdict_on([this](int look) { look == 3 ? void(cache_["k:1"].ttl = 1min) : void(); }), "fresh");
  cache_["k:1"] = {"old", std::nullopt};
  EXPECT_EQ(verdict_on([](int) {}), "stale, no TTL");
}

TEST_F(Looks, AWatchCountsEachKeyAtEachAge) {
  std::vector<std::string> found;
  Watch watch({route_}, compare_batch(), clock_, {.found = [&found](const KeyVerdict& verdict, Millis age) {
                found.push_back(verdict.key + " " + format_duration(age));
              }});
  cache_["k:2"] = {"old"};
  watch.changed(0, std::vector<std::string>{"k:1", "k:2", "k:3", "k:of-another-type"});
  pass(watch, 5s);
  EXPECT_THAT(spell(watch), ElementsAre("1/2/0", "0/0/0", "0/0/0"));
  EXPECT_FALSE(watch.last_lasting());
  cache_.erase("k:2");
  pass(watch, 60s);
  EXPECT_TRUE(watch.last_lasting());
  EXPECT_THAT(spell(watch), ElementsAre("1/2/0", "2/1/0", "2/1/0"));
  EXPECT_EQ(found.size(), 4);
  EXPECT_EQ(found.back(), "k:1 " + format_duration(60s));
}

TEST_F(Looks, AWatchDoesNotBlameAChangeForALaterOne) {
  Watch watch({route_}, compare_batch(), clock_, {});
  cache_["k:1"] = {"new"};
  watch.changed(0, std::vector<std::string>{"k:1"});
  pass(watch, 900ms);
  rows_["k:1"] = "newer";
  watch.changed(0, std::vector<std::string>{"k:1"});
  pass(watch, 10s);
  EXPECT_THAT(spell(watch), ElementsAre("0/0/1", "0/1/0", "0/0/0"));
}

TEST_F(Looks, AWatchTellsAbsentFromFreshAndOutlivesOneRulesBrokenLoad) {
  const auto broken = std::make_shared<rules::Route>(route_->rule(), route_->basis());
  const CompareBatch partly = [&](const rules::Route& route, std::span<const std::string> keys, Scrutiny scrutiny) {
    if (&route == broken.get()) throw ConfigError("no such column");
    return compare_batch()(route, keys, scrutiny);
  };
  std::string failure;
  Watch watch({route_, broken}, partly, clock_,
              {.ages = {1s}, .failed = [&](const Error& error) { failure = error.what(); }});
  cache_["k:1"] = {"new"};
  watch.changed(0, std::vector<std::string>{"k:1", "k:2"});
  watch.changed(1, std::vector<std::string>{"k:3"});
  pass(watch, 2s);
  EXPECT_THAT(watch.tallies(), ElementsAre(AgeTally{.age = 1s, .consistent = 2, .undecided = 1, .absent = 1}));
  EXPECT_EQ(failure, "no such column");
}

TEST_F(Looks, AWatchKeepsToItsRateAndVouchesForNoAgeThatItMissed) {
  Watch watch({route_}, compare_batch(), clock_, {.ages = {1s}, .rate = 10});
  std::vector<std::string> keys;
  for (int id = 2; id < 1000; ++id) keys.push_back(fmt::format("k:{}", id));
  watch.changed(0, keys);
  pass(watch, 2s);
  EXPECT_THAT(spell(watch), ElementsAre("10/0/0"));
  watch.changed(0, keys);
  clock_.sleep(5s);
  pass(watch, 1s);
  EXPECT_THAT(spell(watch), ElementsAre("10/0/10"));
  watch.changed(0, keys);
  down_ = true;
  EXPECT_THROW(watch.step(), ConnectionError);
  down_ = false;
  pass(watch, 2s);
  EXPECT_THAT(spell(watch), ElementsAre("10/0/10"));
}

}  // namespace
}  // namespace freshet::audit
