// The near cache and its feed, step by step, on a Redis in memory. The explorer has the races.

#include <gmock/gmock.h>

#include <future>
#include <shared_mutex>

#include "fakes/manual_clock.h"
#include "fakes/memory_notice_link.h"
#include "model/manifest.h"
#include "reader/near/near_feed.h"
#include "support/labels.h"

namespace freshet::reader {
namespace {

using namespace std::chrono_literals;
using Kind = model::Level::Kind;

LABEL_FILE({quick});

class NearCopies : public testing::Test {
 protected:
  static constexpr std::size_t kMemory = 100'000;

  NearCopies() {
    redis.set(fakes::MemoryRedis::kManifestKey, manifest);
    move_watermark();
  }

  void move_watermark() {
    mark.as_of = redis.clock;
    redis.set(fakes::MemoryRedis::kWatermarkKey, mark.encode());
    feed->fetch();
  }

  void pass(Duration time) {
    clock.sleep(time);
    redis.clock += std::chrono::ceil<Micros>(time);
  }

  /// As a reader does. Returns whether it was a near hit.
  bool read(const std::string& key, const model::Level& level = {}) {
    model::Value value;
    if (cache.find({key}, level, value) == model::Verdict::fresh) {
      EXPECT_EQ(value, redis.get(key));
      return true;
    }
    cache.offer({key}, redis.get(key).value_or("").size());
    if (cache.has_hot_keys(*inbox)) feed->fetch();
    return false;
  }

  void make_hot(const std::string& key) {
    if (!redis.get(key)) redis.set(key, std::string(100, 'v'));
    for (int reads = 0; !read(key); ++reads) ASSERT_LT(reads, 1000) << key;
  }

  const std::string manifest = model::Manifest{.rules = {{"rule", {"item:", "[0-9]+"}}}}.encode();
  model::Watermark mark{.era = "0123456789abcdef", .term = 1, .nonce = 1, .applied = 10, .manifest = digest(manifest)};
  fakes::MemoryRedis redis;
  fakes::ManualClock clock;
  std::shared_ptr<NearInbox> inbox = std::make_shared<NearInbox>();
  NearCache cache{{.memory = kMemory}, clock, [this](std::string_view) { return inbox; }};
  fakes::MemoryNoticeLink link{redis};
  std::optional<NearFeed> feed{std::in_place, cache, inbox, link};
};

TEST_F(NearCopies, AKeyIsKeptFromItsSecondRead) {
  redis.set("item:1", "tea");
  EXPECT_FALSE(read("item:1"));
  EXPECT_FALSE(read("item:1"));
  EXPECT_TRUE(read("item:1"));
}

TEST_F(NearCopies, TheyKeepToTheirMemoryAndOutlastScans) {
  constexpr int kHot = 50;
  for (int id = 0; id < kHot; ++id) make_hot(fmt::format("item:{}", id));
  for (const int reads_of_each : {1, 3}) {
    for (int id = 0; id < 3000; ++id) {
      const std::string key = fmt::format("scan:{}:{}", reads_of_each, id);
      redis.set(key, std::string(100, 'v'));
      for (int count = 0; count < reads_of_each; ++count) read(key);
      ASSERT_TRUE(read(fmt::format("item:{}", id % kHot))) << "after " << key;
      ASSERT_LE(cache.figures().bytes, kMemory);
      link.tracked.erase(key);
    }
    EXPECT_EQ(cache.figures().copies > std::size_t{2} * kHot, reads_of_each > 1);
  }
}

TEST_F(NearCopies, NewHotKeysTakeThePlaceOfOldOnes) {
  for (int id = 0; id < 400; ++id) make_hot(fmt::format("item:{}", id));
  EXPECT_GT(cache.figures().bytes, kMemory * 9 / 10);
  EXPECT_LE(cache.figures().bytes, kMemory);
}

TEST_F(NearCopies, ReadsThatAreFarApartCopyNothing) {
  redis.set("item:1", "tea");
  for (int reads = 0; reads < 5; ++reads) {
    read("item:1");
    EXPECT_EQ(cache.figures().copies, 0);
    pass(1min);
    move_watermark();
  }
}

TEST_F(NearCopies, FewMissesCostAFetchWhileTheMemoryIsFull) {
  for (int id = 0; id < 400; ++id) redis.set(fmt::format("item:{}", id), std::string(500, 'v'));
  for (int id = 0; id < 150; ++id) make_hot(fmt::format("item:{}", id));
  int fetches = 0;
  inbox->ring = [&fetches] { ++fetches; };
  int misses = 0;
  for (int reads = 0; reads < 4000; ++reads) misses += read(fmt::format("item:{}", reads % 400)) ? 0 : 1;
  EXPECT_GT(fetches, 0);
  EXPECT_LT(fetches, misses / 8);
}

TEST_F(NearCopies, AWatermarkThatMovesUnannouncedIsNotBelieved) {
  make_hot("item:1");
  link.tracked.clear();
  ++mark.applied;
  EXPECT_THROW(move_watermark(), NoNotices);
  EXPECT_FALSE(read("item:1", {Kind::after, {}, mark.applied_position()}));
}

TEST_F(NearCopies, AValueThatWouldPushOutManyIsNotKept) {
  redis.set("item:1", std::string(kMemory / 4, 'v'));
  for (int reads = 0; reads < 5; ++reads) EXPECT_FALSE(read("item:1"));
}

TEST_F(NearCopies, TheWatermarkAgesByTheLocalClock) {
  make_hot("item:1");
  pass(499ms);
  EXPECT_TRUE(read("item:1", {Kind::within, 500ms}));
  pass(1ms);
  EXPECT_FALSE(read("item:1", {Kind::within, 500ms}));
  EXPECT_TRUE(read("item:1"));
  move_watermark();
  EXPECT_TRUE(read("item:1", {Kind::within, 500ms}));
}

TEST_F(NearCopies, TheWatermarkVouchesOnlyForTheKeysThatItCovers) {
  const model::KeyPattern items{"item:", "[0-9]+"};
  const model::Level after{Kind::after, {}, mark.applied_position()};
  make_hot("item:1");
  make_hot("other:1");
  EXPECT_FALSE(read("other:1", after));
  EXPECT_TRUE(read("item:1", after));
  EXPECT_FALSE(read("item:1", {Kind::after, {}, model::Position{mark.era, 11}}));

  mark.sweeping = {items};
  move_watermark();
  EXPECT_FALSE(read("item:1", after));
  mark.sweeping = {};
  for (const Micros lag : {Micros(100ms), Micros(2s)}) {
    mark.deferred = {{items, {lag, 5}}};
    move_watermark();
    EXPECT_FALSE(read("item:1", after));
    EXPECT_EQ(read("item:1", {Kind::within, 1s}), lag < 1s);
  }
}

TEST_F(NearCopies, ACopyEndsWithItsTtlOrItsOwnLife) {
  redis.items["item:1"] = {"tea", redis.clock + 2s};
  make_hot("item:1");
  make_hot("item:2");
  for (Duration age = 500ms; age <= 30s; age += 500ms) {
    pass(500ms);
    feed->fetch();
    ASSERT_EQ(cache.has("item:1"), age < 2s);
    ASSERT_EQ(cache.has("item:2"), age < 30s);
  }
  EXPECT_TRUE(feed->is_unused());
  cache.release_if_unused();
  EXPECT_EQ(cache.figures().bytes, 0);
}

TEST_F(NearCopies, NoneOutlastsASecondOfSilenceOrItsLink) {
  make_hot("item:1");
  pass(1s);
  EXPECT_FALSE(cache.has("item:1"));
  feed->fetch();
  EXPECT_FALSE(cache.has("item:1"));
  make_hot("item:1");
  feed.reset();
  EXPECT_FALSE(cache.has("item:1"));
}

TEST_F(NearCopies, TheyEndWhenTheWatermarkIsAnothers) {
  for (const auto& change : std::vector<std::function<void()>>{
           [&] { ++mark.term; }, [&] { ++mark.nonce; }, [&] { mark.era[15] = '0'; }, [&] { mark.server = "new"; }}) {
    make_hot("item:1");
    change();
    move_watermark();
    EXPECT_FALSE(cache.has("item:1"));
  }
}

LABEL_TEST({tsan});
TEST(BigReaderLock, NoReaderSeesHalfOfAWrite) {
  BigReaderLock lock;
  std::pair<int, int> twins;
  std::atomic<bool> is_over = false;
  std::vector<std::future<bool>> readers(3);
  for (std::future<bool>& reader : readers) {
    reader = std::async(std::launch::async, [&] {
      bool are_alike = true;
      for (; !is_over && are_alike; std::this_thread::yield()) {
        const std::shared_lock reading(lock);
        are_alike = twins.first == twins.second;
      }
      return are_alike;
    });
  }
  for (int write = 0; write < 100; ++write) {
    const std::lock_guard writing(lock);
    ++twins.first;
    std::this_thread::yield();
    ++twins.second;
  }
  is_over = true;
  for (std::future<bool>& reader : readers) EXPECT_TRUE(reader.get());
}

}  // namespace
}  // namespace freshet::reader
