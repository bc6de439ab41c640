#include "follower/deletes/sweeper.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "fakes/manual_clock.h"
#include "fakes/memory_redis.h"
#include "follower/deletes/delayed_delete_queue.h"
#include "model/guard.h"
#include "support/labels.h"

namespace freshet::follower {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

LABEL_FILE({quick});

const model::KeyPattern kPages{"page:", ".*"};

model::SweepList pages_of(std::initializer_list<int> categories) {
  model::SweepList list;
  for (const int category : categories) list.add(kPages, {"page:" + std::to_string(category) + ":", ".*"});
  return list;
}

class Sweeping : public testing::Test {
 protected:
  void put(std::initializer_list<std::string> keys) {
    for (const std::string& key : keys) redis.set(key, "cached");
  }

  std::vector<std::string> left() const {
    std::vector<std::string> keys;
    keys.reserve(redis.items.size());
    for (const auto& [key, item] : redis.items) keys.push_back(key);
    return keys;
  }

  void finish_round() {
    for (const Ticket before = sweeper.finished(); sweeper.finished() == before; sweeper.step()) {
      clock.sleep(std::max(Duration::zero(), sweeper.due().value() - clock.now()));
    }
  }

  std::set<model::KeyPattern> listed() const {
    model::Watermark mark;
    sweeper.list_pending(mark);
    return mark.sweeping;
  }

  fakes::MemoryRedis redis;
  fakes::ManualClock clock;
  Sweeper sweeper{redis, clock, 1000};
  rules::Rules no_rules;
  KeyIndex index{no_rules, redis, clock, 0, 1000};
  GroupDeleter groups{redis, index};
};

TEST_F(Sweeping, DropsTheKeysAndGuardsOfAllItsPatternsInOneRound) {
  put({"page:1:a", "page:2:a", "page:3:a", "session", model::guard_key("page:1:b"), model::guard_key("page:3:b")});
  sweeper.sweep(pages_of({1}));
  sweeper.sweep(pages_of({2}));
  EXPECT_EQ(listed().size(), 2);
  finish_round();
  EXPECT_THAT(left(), ElementsAre(model::guard_key("page:3:b"), "page:3:a", "session"));
  EXPECT_THAT(listed(), IsEmpty());
  EXPECT_EQ(sweeper.due(), std::nullopt);
}

TEST_F(Sweeping, GivesARequestThatComesDuringARoundAWholeRoundOfItsOwn) {
  sweeper.sweep(pages_of({1}));
  sweeper.step();
  sweeper.sweep(pages_of({1}));
  finish_round();
  EXPECT_LT(sweeper.finished(), sweeper.promised());
  EXPECT_EQ(listed().size(), 1);
  finish_round();
  EXPECT_EQ(sweeper.finished(), sweeper.promised());
}

TEST_F(Sweeping, KeepsToItsRate) {
  for (int number = 0; number < 6000; ++number) put({"session:" + std::to_string(number)});
  const Instant began = clock.now();
  sweeper.sweep(pages_of({1}));
  finish_round();
  // Two passes of six pages, of which the first five need not wait.
  EXPECT_EQ(clock.now() - began, 7s);
}

TEST_F(Sweeping, ListsARuleWholeRatherThanManyPartsButStillSweepsOnlyThose) {
  put({"page:5:a", "page:6:a"});
  sweeper.sweep(pages_of({1, 2, 3, 4, 5}));
  EXPECT_THAT(listed(), ElementsAre(kPages));
  finish_round();
  EXPECT_THAT(left(), ElementsAre("page:6:a"));
}

TEST_F(Sweeping, SweepsARuleWholePastItsLimitOfPatterns) {
  put({"page:-1:a", "session"});
  for (int category = 0; category < 1000; ++category) sweeper.sweep(pages_of({category}));
  EXPECT_THAT(sweeper.merged(), IsEmpty());
  sweeper.sweep(pages_of({1000}));
  finish_round();
  EXPECT_THAT(left(), ElementsAre("session"));
  EXPECT_THAT(sweeper.merged(), ElementsAre(kPages));
  clock.sleep(1min);
  EXPECT_THAT(sweeper.merged(), IsEmpty());
}

TEST_F(Sweeping, ASecondDeleteComesNoSoonerThanItsDelay) {
  DelayedDeleteQueue repeats(redis, groups, sweeper, clock);
  repeats.add(500ms, 0, std::vector<std::string>{"page:1"}, {.whole = kPages});
  repeats.add(100ms, 0, std::vector<std::string>{"page:2"}, {.whole = kPages});
  put({"page:1", "page:2"});
  clock.sleep(499ms);
  repeats.step();
  EXPECT_THAT(left(), ElementsAre("page:1"));
  EXPECT_EQ(repeats.finished(), 0);
  clock.sleep(20ms);
  repeats.step();
  EXPECT_THAT(left(), IsEmpty());
  EXPECT_EQ(repeats.finished(), repeats.queued());
}

TEST_F(Sweeping, SecondDeletesOfHalfAMillionShortKeysStayExact) {
  std::vector<std::string> keys(500'000);
  for (std::size_t number = 0; number < keys.size(); ++number) keys[number] = "page:" + std::to_string(number);
  DelayedDeleteQueue repeats(redis, groups, sweeper, clock);
  repeats.add(500ms, 0, keys, {.whole = kPages});
  put({"page:0", "page:16384", "page:499999", "page:500000"});
  clock.sleep(1s);
  repeats.step();
  EXPECT_EQ(repeats.finished(), repeats.queued());
  EXPECT_THAT(left(), ElementsAre("page:500000"));
}

TEST_F(Sweeping, SecondDeletesThatAreNearlyTooManyHoldUpTheLogOnlyIfTheyAreDueSoon) {
  const std::vector<std::string> keys{"page:" + std::string(800, '1')};
  DelayedDeleteQueue repeats(redis, groups, sweeper, clock, 1000);
  repeats.add(500ms, 0, keys, {.whole = kPages});
  EXPECT_TRUE(repeats.is_crowded());
  clock.sleep(1s);
  repeats.step();
  EXPECT_FALSE(repeats.is_crowded());

  repeats.add(1min, 0, keys, {.whole = kPages});
  repeats.add(500ms, 0, std::vector<std::string>{"page:2"}, {.whole = kPages});
  EXPECT_FALSE(repeats.is_crowded());
}

TEST_F(Sweeping, SecondDeletesPastTheirCapacityBecomeASweepThatReadersDoNotWaitFor) {
  DelayedDeleteQueue repeats(redis, groups, sweeper, clock, 9);
  repeats.add(500ms, 0, std::vector<std::string>{"page:1"}, {.whole = kPages});
  put({"page:1", "session"});
  clock.sleep(1s);
  repeats.step();
  EXPECT_LT(repeats.finished(), repeats.queued());
  EXPECT_THAT(listed(), IsEmpty());
  finish_round();
  EXPECT_THAT(left(), ElementsAre("session"));
  EXPECT_EQ(repeats.finished(), repeats.queued());
}

}  // namespace
}  // namespace freshet::follower
