#include "model/recent_changes.h"

#include <gmock/gmock.h>

#include "fakes/manual_clock.h"
#include "fakes/memory_redis.h"
#include "follower/deletes/change_recorder.h"
#include "model/origin.h"
#include "support/labels.h"

namespace freshet::model {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

LABEL_FILE({quick});

// Every later release must read what this spells out. Add to it; never change it.
TEST(RecentChanges, HaveTheStoredFormatOne) {
  const std::string stored =
      "v1\neverything\nfirst\nahead 00000000000003e8\npattern page:1%20 .*\n\0\xaf\x63\xdc\x4c\x86\x01\xec\x8c"s;
  const ChangeEntry entry{{key_hash("a")}, {{"page:1 ", ".*"}}, 1s, true, true};
  EXPECT_EQ(entry.encode(), stored);
  EXPECT_EQ(ChangeEntry::decode(stored), entry);
  for (const std::string& unreadable : {"v2\n\0"s, "v1\n"s, "v1\n\0abc"s})
    EXPECT_TRUE(ChangeEntry::decode(unreadable).everything);
  EXPECT_EQ(Origin::in_guard("miss-0123|edited|17|basis"), (Origin{Origin::Kind::edited, 17us, "basis"}));
  EXPECT_EQ(Origin::in_guard("miss-0123"), Origin());
}

TEST(RecentChanges, KnowKeysAndPatternsUntilTheyAreOld) {
  RecentChanges changes;
  changes.add({.keys = {key_hash("item:1"), key_hash("item:2")}, .patterns = {{"page:", "[0-9]+:7"}}}, 10s);
  changes.add({.keys = {key_hash("item:2")}, .patterns = {{"list:", ".*"}}, .ahead = 5s}, 20s);
  const auto changed = [&](Micros since) {
    std::string keys;
    for (const char* key : {"item:1", "item:2", "item:3", "page:1:7", "page:1:8", "list:a"})
      keys += changes.changed_since(key, since) ? key + " "s : "";
    return keys;
  };
  EXPECT_EQ(changed(10s), "item:1 item:2 page:1:7 list:a ");
  EXPECT_EQ(changed(11s), "item:2 list:a ");
  EXPECT_EQ(changed(25s), "list:a ");
  changes.forget_before(11s);
  EXPECT_EQ(changed(1s), "item:2 list:a ");
  changes.add({.everything = true}, 30s);
  EXPECT_TRUE(changes.changed_since("item:3", 30s));
  EXPECT_EQ(changed(31s), "");
}

TEST(ChangeRecorder, ListsARuleWholeWhileItsKeysChangeTooFast) {
  fakes::MemoryRedis redis;
  const fakes::ManualClock clock;
  follower::ChangeRecorder recorder(redis, clock, 10s);
  recorder.add_everything(true);
  recorder.record();
  const KeyPattern busy{"busy:", ".*"};
  const std::vector<std::string> flood(static_cast<std::size_t>(follower::ChangeRecorder::kMostKeys) + 1, "busy:1");
  for (int batch = 0; batch < 3; ++batch) {
    recorder.add(busy, flood, {});
    recorder.record();
  }
  recorder.add({"calm:", ".*"}, {{"calm:1"s}}, {});
  recorder.record();
  clock.sleep(1s);
  recorder.add(busy, {{"busy:2"s}}, {});
  recorder.record();
  EXPECT_THAT(redis.changes().value(), testing::ElementsAre(ChangeEntry{.everything = true, .first_run = true},
                                                            ChangeEntry{.patterns = {busy}, .ahead = 1s},
                                                            ChangeEntry{.keys = {key_hash("calm:1")}},
                                                            ChangeEntry{.keys = {key_hash("busy:2")}}));
}

}  // namespace
}  // namespace freshet::model
