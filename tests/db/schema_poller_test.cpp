#include "db/schema_poller.h"

#include <gtest/gtest.h>

#include <future>
#include <memory>

#include "support/base_deployment.h"
#include "support/labels.h"

namespace freshet::support {
namespace {

LABEL_FILE({quick});

struct SchemaPollerOptions {
  std::shared_ptr<int> connections = std::make_shared<int>(0);
  std::optional<Instant> deadline;
  std::stop_token stop;
};

struct SchemaPollerConnection {
  explicit SchemaPollerConnection(const SchemaPollerOptions& options) : stop(options.stop) { ++*options.connections; }
  void set_deadline(Instant time) { deadline = time; }

  std::stop_token stop;
  Instant deadline;
};

using db::SchemaPoll;
using SchemaPoller = db::SchemaPoller<SchemaPollerConnection, SchemaPollerOptions>;

bool news_of(SchemaPoller& schema_poller, const SchemaPoller::Look& look) {
  schema_poller.begin(look);
  bool news = false;
  EXPECT_TRUE(eventually([&] {
    news = schema_poller.take_news();
    return !schema_poller.looking();
  }));
  return news;
}

TEST(SchemaPoller, NobodyWaitsForALookAndItsNewsComesOnce) {
  SchemaPoller schema_poller({}, Duration::zero(), 0);
  std::promise<SchemaPoll> answer;
  schema_poller.begin([given = answer.get_future().share()](SchemaPollerConnection&) { return given.get(); });
  EXPECT_FALSE(schema_poller.take_news());
  EXPECT_FALSE(schema_poller.ready());
  answer.set_value(SchemaPoll::changed);
  EXPECT_TRUE(eventually([&] { return schema_poller.take_news(); }));
  EXPECT_FALSE(schema_poller.take_news());
  EXPECT_TRUE(schema_poller.ready());
}

TEST(SchemaPoller, ALookThatFailsIsNewsAndCostsTheConnection) {
  const SchemaPollerOptions options;
  SchemaPoller schema_poller(options, Duration::zero(), 0);
  const auto nothing = [](SchemaPollerConnection&) { return SchemaPoll::same; };
  EXPECT_FALSE(news_of(schema_poller, nothing));
  EXPECT_TRUE(news_of(schema_poller, [](SchemaPollerConnection&) -> SchemaPoll { throw ConnectionError("lost"); }));
  EXPECT_EQ(*options.connections, 1);
  EXPECT_FALSE(news_of(schema_poller, nothing));
  EXPECT_EQ(*options.connections, 2);
}

TEST(SchemaPoller, RestsInProportionOnlyToALookThatSawAll) {
  SchemaPoller schema_poller({}, Duration::zero(), 1'000'000);
  for (const SchemaPoll poll : {SchemaPoll::blocked, SchemaPoll::changed, SchemaPoll::same}) {
    const auto slow_look = [poll](SchemaPollerConnection& link) {
      sleep_unless_stopped(Millis(1), link.stop);
      return poll;
    };
    EXPECT_EQ(news_of(schema_poller, slow_look), poll == SchemaPoll::changed);
    EXPECT_EQ(schema_poller.ready(), poll != SchemaPoll::same);
  }
}

TEST(SchemaPoller, EndsItsLookWhenItGoes) {
  bool stopped = false;
  SchemaPoller({}, Duration::zero(), 0).begin([&stopped](SchemaPollerConnection& link) {
    stopped = !sleep_unless_stopped(kPatience, link.stop);
    return SchemaPoll::same;
  });
  EXPECT_TRUE(stopped);
}

}  // namespace
}  // namespace freshet::support
