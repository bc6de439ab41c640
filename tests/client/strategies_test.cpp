#include <freshet/strategies.h>

#include "redis/store/delete_queue.h"
#include "support/labels.h"
#include "support/library.h"

namespace freshet::support {
namespace {

using namespace std::chrono_literals;
using strategies::ClassicCache;
using strategies::Strategy;

LABEL_FILE({quick});

/// One row, which starts as "old".
class Classic : public testing::Test {
 protected:
  ClassicCache cache_with(Strategy strategy, Millis delay = 1ms) {
    client.run(redis::Pipeline().add({"FLUSHDB"}));
    row = "old";
    return ClassicCache({.redis_url = server.url(), .strategy = strategy, .delay = delay, .redis_timeout = 60s});
  }

  Value read(const ClassicCache& cache) { return cache.get("item:1", loader); }
  void write(const ClassicCache& cache, const Value& value) {
    cache.write("item:1", [&] { return row = value; });
  }
  std::int64_t queued() {
    return client.run(redis::Pipeline().add({"ZCARD", "freshet:freshet:deletes:v1"}))[0].integer;
  }
  /// What a reader gets once no delete is still to come.
  Value read_at_rest(const ClassicCache& cache) {
    EXPECT_TRUE(eventually([&] { return queued() == 0; }));
    return read(cache);
  }

  sandbox::RedisServer server;
  redis::Client client{redis::Endpoint::parse(server.url()), kPatience};
  Value row;
  Loader loader = [this](const Miss&) { return row; };
};

constexpr std::array kEveryStrategy{Strategy::ttl_only,     Strategy::overwrite,     Strategy::delete_before,
                                    Strategy::delete_after, Strategy::double_delete, Strategy::double_delete_queued};

TEST_F(Classic, WithNoRaceOnlyTtlOnlyIsStale) {
  for (const Strategy strategy : kEveryStrategy) {
    const ClassicCache cache = cache_with(strategy);
    read(cache);
    for (const Value& value : {Value("new"), Value()}) {
      write(cache, value);
      EXPECT_EQ(read(cache), strategy == Strategy::ttl_only ? "old" : value) << static_cast<int>(strategy);
    }
  }
}

TEST_F(Classic, ARefillBeforeTheUpdateOutlastsDeleteBefore) {
  for (const Strategy strategy : std::span(kEveryStrategy).subspan(1)) {
    const ClassicCache cache = cache_with(strategy);
    cache.write("item:1", [&] {
      read(cache);
      return row = "new";
    });
    EXPECT_EQ(read_at_rest(cache), strategy == Strategy::delete_before ? "old" : "new") << static_cast<int>(strategy);
  }
}

TEST_F(Classic, WritersThatSwapPlacesBreakOverwrite) {
  for (const Strategy strategy : {Strategy::overwrite, Strategy::delete_after}) {
    const ClassicCache cache = cache_with(strategy);
    cache.write("item:1", [&] {
      row = "first";
      write(cache, "second");
      return "first";
    });
    EXPECT_EQ(read(cache), strategy == Strategy::overwrite ? "first" : "second");
  }
}

TEST_F(Classic, ASlowReaderBreaksThemAll) {
  for (const Strategy strategy : kEveryStrategy) {
    const ClassicCache cache = cache_with(strategy);
    SlowRead slow(cache, "item:1", loader);
    write(cache, "new");
    ASSERT_TRUE(eventually([&] { return queued() == 0; }));
    slow.finish();
    EXPECT_EQ(read(cache), "old") << static_cast<int>(strategy);
  }
}

TEST_F(Classic, AnUpdateThatThrowsIsStillFollowedByItsDelete) {
  const ClassicCache cache = cache_with(Strategy::delete_after);
  read(cache);
  const auto update = [&]() -> Value {
    row = "new";
    throw std::domain_error("the reply was lost");
  };
  EXPECT_THROW(cache.write("item:1", update), std::domain_error);
  EXPECT_EQ(read(cache), "new");
}

TEST_F(Classic, AQueuedDeleteOutlivesItsWriter) {
  {
    const ClassicCache writer = cache_with(Strategy::double_delete_queued, 1h);
    writer.write("item:1", [&] {
      read(writer);
      return row = "new";
    });
  }
  const ClassicCache survivor(
      {.redis_url = server.url(), .strategy = Strategy::double_delete_queued, .redis_timeout = 60s});
  EXPECT_EQ(read(survivor), "old");

  // An hour passes. This also pins the queue's format, version 1.
  const std::string key = "freshet:freshet:deletes:v1";
  const std::string entry = client.run(redis::Pipeline().add({"ZRANGE", key, "0", "0"}))[0].elements.at(0).text;
  EXPECT_THAT(entry, testing::MatchesRegex("[0-9a-f]{16}item:1"));
  client.run(redis::Pipeline().add({"ZINCRBY", key, "-3600000", entry}));
  EXPECT_EQ(read_at_rest(survivor), "new");
}

TEST_F(Classic, AWriteEndsTheAbsenceAndTheLeaseOfACacheBesideIt) {
  const Cache guarded(patient_options(server.url()));
  for (const Strategy strategy : std::span(kEveryStrategy).subspan(1)) {
    const ClassicCache cache = cache_with(strategy);
    guarded.get("item:1", returning(std::nullopt));
    write(cache, "new");
    ASSERT_TRUE(eventually([&] { return queued() == 0; }));
    EXPECT_EQ(guarded.get("item:1", loader), "new") << static_cast<int>(strategy);

    guarded.invalidate({"item:1"});
    SlowRead slow(guarded, "item:1", loader);
    write(cache, "newer");
    slow.finish();
    EXPECT_EQ(read_at_rest(cache), "newer") << static_cast<int>(strategy);
  }
}

TEST_F(Classic, TheQueueIsBounded) {
  redis::DeleteQueue queue(client, "freshet", 2);
  EXPECT_TRUE(queue.add("a", 1h) && queue.add("a", 1h));
  EXPECT_FALSE(queue.add("b", 1h));
  EXPECT_EQ(queued(), 2);
}

}  // namespace
}  // namespace freshet::support
