// The explorer's fakes stand in for the gateway's Lua, so they must do just what it does.

#include <gmock/gmock.h>

#include <random>

#include "fakes/memory_backlog.h"
#include "fakes/memory_misses.h"
#include "redis/store/backlog.h"
#include "redis/store/fill_store.h"
#include "redis/store/misses.h"
#include "support/base_deployment.h"
#include "support/labels.h"
#include "support/refusal.h"

namespace freshet::support {
namespace {

LABEL_FILE({quick});

class GatewayScripts : public testing::Test {
 protected:
  sandbox::RedisServer server;
  redis::Endpoint endpoint = redis::Endpoint::parse(server.url());
  redis::Connection connection{endpoint, kPatience};
  std::mt19937 random{1};
};

TEST_F(GatewayScripts, CountMissesAsTheFakeDoes) {
  constexpr Millis kWindow = std::chrono::hours(1);
  redis::FillStore real(endpoint, "freshet", kPatience);
  fakes::MemoryRedis fake;
  int stored = 0;
  for (int step = 0; step < 4000; ++step) {
    const std::string key = "item:" + std::to_string(step / 40);
    const std::string_view view = key;
    const model::Value value = random() % 4 == 0 ? "old" : "new";
    const model::Value none;
    const std::string lease = "lease " + std::to_string(step);
    redis::Pipeline pipeline;
    if (const auto choice = random() % 12; choice < 5) {
      redis::add_miss(pipeline, key, kWindow, true, real.look({&view, 1}, false).keys.at(0).origin.time);
      fakes::open_miss(fake, key, std::to_string(step));
    } else if (choice < 10) {
      redis::add_write_begin(pipeline, key, {.window = kWindow, .digest = *value});
      const model::WriteClaim claim = redis::write_claim_in(connection.run(std::exchange(pipeline, {})).front());
      const model::WriteClaim faked = fakes::begin_set(fake, key, *value, std::to_string(step));
      ASSERT_EQ(faked.standing, claim.standing) << "step " << step;
      const model::WriteSource source = judge_write(claim, {.changed = random() % 2 == 0});
      if (random() % 8 == 0) {
        real.invalidate({&key, 1}, {});
        fake.invalidate({&key, 1}, {});
      }
      pipeline.add({"SET", key, *value})
          .add_all(redis::write_end_command(
              key, {redis::WriteEnd::Effect::replace, source, claim, "basis", kWindow, kWindow}));
      stored += fakes::end_set(fake, key, *value, faked, source) ? 1 : 0;
    } else {
      const bool fills = random() % 2 == 0;
      for (model::FillStore* store : std::array<model::FillStore*, 2>{&real, &fake}) {
        choice == 10 ? store->invalidate({&key, 1}, {}) : void(store->lease({&view, 1}, lease, kWindow, {}));
        if (fills) store->fill({{{key, &none, kWindow}}}, lease);
      }
    }
    if (pipeline.commands() > 0) connection.run(pipeline);
    const model::Seen seen = real.look({&view, 1}, false).keys.at(0);
    ASSERT_THAT(fake.peek(key), testing::FieldsAre(seen.state, seen.value, seen.lease,
                                                   testing::Field(&model::Origin::kind, seen.origin.kind)))
        << "step " << step;
  }
  EXPECT_GT(stored, 400);
}

TEST_F(GatewayScripts, LeaveALockToTheOneWhoHasIt) {
  using Effect = redis::WriteEnd::Effect;
  constexpr Millis kWindow = std::chrono::hours(1);
  const auto miss = [&] {
    redis::Pipeline pipeline;
    redis::add_miss(pipeline, "lock", kWindow, true, {});
    connection.run(pipeline);
  };
  const auto begin = [&] {
    redis::Pipeline pipeline;
    redis::add_write_begin(pipeline, "lock", {.window = kWindow});
    return redis::write_claim_in(connection.run(pipeline).front());
  };
  const auto end = [&](const std::vector<std::string>& command, Effect effect, const model::WriteClaim& claim) {
    const redis::WriteEnd ending{effect, model::WriteSource::loaded, claim, "basis", kWindow, kWindow};
    connection.run(redis::Pipeline().add_all(command).add_all(redis::write_end_command("lock", ending)));
    return connection.call({"GET", "lock"}).text;
  };
  const auto take = [&](const std::string& name, const model::WriteClaim& claim) {
    return end({"SET", "lock", name, "NX"}, Effect::create, claim);
  };

  // The later misses are of reads that came just before the lock was taken.
  miss();
  EXPECT_EQ(take("first", begin()), "first");
  for (int poller = 0; poller < 4; ++poller) miss();
  EXPECT_EQ(take("second", begin()), "first");

  const model::WriteClaim slow = begin();
  end({"DEL", "lock"}, Effect::erase, {});
  EXPECT_EQ(take("third", begin()), "third");
  EXPECT_EQ(take("slow", slow), "third");
}

/// Some begin after the front, and some keep an entry.
model::Settlement settlement_of(const std::vector<model::BacklogEntry>& entries, int step, const std::string& refusal) {
  const std::size_t last = entries.size() - 1;
  model::Settlement settlement{entries[last].generation, entries[last].id, refusal};
  if (step % 3 == 0) settlement.first = entries[last / 2].id;
  if (step % 5 == 0 && last > 0) settlement.kept = {entries[last - 1].id};
  return settlement;
}

TEST_F(GatewayScripts, KeepTheBacklogAsTheFakeDoes) {
  const redis::BacklogKeys keys("freshet");
  redis::Backlog real(endpoint, "freshet");
  fakes::MemoryBacklog fake;
  const std::vector<std::string_view> names{"a", "b"};
  for (int step = 0; step < 1000; ++step) {
    redis::Pipeline pipeline;
    if (step % 50 == 0) fake.generation = std::to_string(step);
    if (const std::size_t place = random() % 4; place >= fake.entries.size() || random() % 2 == 0) {
      const model::KeyWrite write{std::string(names[random() % 2]),
                                  random() % 4 == 0 ? std::nullopt : model::Value(std::to_string(step))};
      keys.add_defer(pipeline, {{redis::BacklogKeys::Request{&write}}},
                     {.run = fake.generation, .most_bytes = 1U << 30U});
      fake.defer(write);
    } else {
      const std::string refusal = random() % 3 == 0 ? "no" : "";
      for (model::Backlog* backlog : std::array<model::Backlog*, 2>{&real, &fake}) {
        const model::Settlement settlement = settlement_of(backlog->oldest(place + 1), step, refusal);
        for (int twice = 0; twice < 2; ++twice) backlog->settle(settlement);
      }
    }
    keys.add_overlays(pipeline, names);
    const redis::Reply overlays = connection.run(pipeline).back();
    for (std::size_t index = 0; index < names.size(); ++index) {
      ASSERT_EQ(redis::BacklogKeys::read_overlay(overlays.elements.at(index)), fake.overlay(std::string(names[index])))
          << "step " << step;
    }
    const redis::BacklogState state = real.state();
    ASSERT_EQ(std::pair(state.entries, state.dead_letters), std::pair(fake.entries.size(), fake.dead.size()))
        << "step " << step;
  }
  EXPECT_EQ(real.dead_letters("-", "+", 1000).back().write.value, fake.dead.back().value);
}

// Lua cannot pass 8,000 arguments in one call.
TEST_F(GatewayScripts, DeferAndSettleThousandsOfWritesAtOnce) {
  constexpr std::size_t kKeys = 9000;
  constexpr std::size_t kWrittenAgain = 500;
  const redis::BacklogKeys keys("freshet");
  redis::Backlog backlog(endpoint, "freshet");
  std::vector<model::KeyWrite> writes(kKeys + kWrittenAgain);
  redis::BacklogKeys::Request request;
  for (std::size_t place = 0; place < writes.size(); ++place) {
    writes[place] = {std::to_string(place % kKeys), std::to_string(place)};
    request.push_back(&writes[place]);
  }
  redis::Pipeline pipeline;
  keys.add_defer(pipeline, {&request, 1}, {.run = "run", .most_bytes = 1U << 30U});
  connection.run(pipeline);
  const auto overlays = [&] { return connection.call({"HLEN", keys.overlay}).integer; };
  EXPECT_EQ(overlays(), kKeys);

  const std::vector<model::BacklogEntry> entries = backlog.oldest(writes.size());
  backlog.settle({entries.front().generation, entries.at(kKeys - 1).id});
  EXPECT_EQ(overlays(), kWrittenAgain);
  EXPECT_EQ(redis::BacklogKeys::read_overlay(connection.call({"HGET", keys.overlay, "7"})), model::Value("9007"));
  backlog.settle({entries.front().generation, entries.back().id});
  EXPECT_EQ(overlays(), 0);
  EXPECT_EQ(backlog.state().bytes, 0U);
}

// Every later release must read what this spells out. Add to it; never change it.
TEST_F(GatewayScripts, ReadTheBacklogOfFormatOne) {
  const std::string prefix = "freshet:shop:{behind:0}:";
  connection.run(redis::Pipeline()
                     .add({"HSET", prefix + "state", "format", "1", "run", "r", "generation", "g1", "bytes", "411"})
                     .add({"XADD", prefix + "stream", "5-0", "g", "g1", "k", "item:1", "w", "Stea"})
                     .add({"XADD", prefix + "stream", "5-1", "g", "g1", "k", "item:2", "w", "D"})
                     .add({"HSET", prefix + "overlay", "item:1", "5-0 Stea", "item:2", "5-1 D"})
                     .add({"XADD", prefix + "dead", "4-0", "id", "3-0", "k", "item:3", "w", "Spot", "why", "no"}));
  redis::Backlog backlog(endpoint, "shop");
  using testing::FieldsAre;
  EXPECT_THAT(backlog.oldest(9),
              testing::ElementsAre(FieldsAre("g1", FieldsAre(5, 0), FieldsAre("item:1", "tea")),
                                   FieldsAre("g1", FieldsAre(5, 1), FieldsAre("item:2", std::nullopt))));
  const redis::DeadLetter letter = backlog.dead_letters("-", "+", 9).at(0);
  EXPECT_THAT(letter, FieldsAre(FieldsAre(4, 0), FieldsAre("item:3", "pot"), "no"));
  backlog.settle({"g1", {5, 1}});
  backlog.drop(letter);
  EXPECT_EQ(backlog.state().bytes, 0U);
  EXPECT_EQ(connection.call({"EXISTS", prefix + "overlay"}).integer, 0);

  connection.call({"HSET", prefix + "state", "format", "2"});
  EXPECT_THAT(refusal_of([&] { backlog.oldest(1); }), testing::HasSubstr("Upgrade Freshet"));
}

}  // namespace
}  // namespace freshet::support
