#include <deque>

#include "memo/memo_site.h"
#include "support/labels.h"
#include "support/servers/redis_cluster.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

const std::string kAwaitedRule = item_rule("item:{id}", "fill_window = '10m'");

std::string lease_of_key(RawClient& client, const std::string& key) {
  client.send({"FRESHET.LEASE", key});
  const redis::Reply reply = client.receive_reply();
  EXPECT_EQ(reply.elements.at(0).text, "lease");
  return reply.elements.at(1).text;
}

/// Whether `waiter` is told of a lease's end, which comes once `is_tracked`. `take_lease` returns the request to send.
/// On a busy machine the gateway may have stopped holding that by then, so there are several tries.
bool is_woken(RawClient& waiter, const std::function<Keys(int)>& take_lease, const std::function<bool()>& is_tracked,
              const std::function<void()>& end_lease) {
  for (int attempt = 1; attempt <= 10; ++attempt) {
    waiter.send(take_lease(attempt));
    if (!eventually(is_tracked)) return false;
    end_lease();
    if (waiter.receive() == "1") return true;
  }
  return false;
}

class AwaitTest : public testing::Test {
 protected:
  int figure(const std::string& name) {
    const std::string info = site_.redis({"INFO"});
    return std::stoi(info.substr(info.find(name + ':') + name.size() + 1));
  }

  MemoSite site_{Brand::postgres, kMemo + kAwaitedRule};
  MemoClient& holder_ = site_.memo.value();
  RawClient waiter_ = site_.client();
};

LABEL_TEST({tsan});
TEST_F(AwaitTest, WakesAWaiterHoweverTheLeaseEnds) {
  const std::string session = R"({"zone": "UTC"})";
  const auto is_tracked = [&] { return figure("tracking_total_keys") > 0; };
  std::string name;
  std::string token;
  const auto lease_function = [&](int attempt) {
    name += std::to_string(attempt);
    token = holder_.lease({name, "SESSION", session});
    return Keys{"FRESHET.AWAIT", "60000", "MEMO", name, "SESSION", session};
  };
  EXPECT_TRUE(is_woken(waiter_, lease_function, is_tracked, [&] { holder_({"FRESHET.ABANDON", token}); }));
  EXPECT_TRUE(is_woken(waiter_, lease_function, is_tracked, [&] { holder_.store(token, "value"); }));
  EXPECT_EQ(waiter_({"FRESHET.MEMO", name, "SESSION", session}), R"(["hit", "value"])");

  const auto lease_key = [&](int attempt) {
    name = fmt::format("item:{}", 10 + attempt);
    token = lease_of_key(holder_, name);
    return Keys{"FRESHET.AWAIT", "60000", "LEASE", name};
  };
  EXPECT_TRUE(is_woken(waiter_, lease_key, is_tracked, [&] { holder_({"DEL", name}); }));
  EXPECT_TRUE(is_woken(waiter_, lease_key, is_tracked, [&] { holder_({"FRESHET.FILL", name, token, "tea"}); }));
  EXPECT_THAT(waiter_.pipeline({{"FRESHET.AWAIT", "60000", "LEASE", name}, {"FRESHET.LEASE", name}}),
              ElementsAre("1", R"(["hit", "tea"])"));
  EXPECT_EQ(waiter_.pipeline({{"MULTI"}, {"FRESHET.AWAIT", "60000", "LEASE", name}, {"EXEC"}}).back(), "[1]");

  lease_of_key(holder_, "item:1");
  EXPECT_EQ(waiter_({"FRESHET.AWAIT", "1", "LEASE", "item:1"}), "0");
}

LABEL_TEST({tsan});
TEST_F(AwaitTest, AnswersEveryoneWhileLeasesLastAlsoPastItsLimit) {
  constexpr int kLeases = 70;
  std::deque<RawClient> waiters;
  Keys tokens;
  for (int number = 0; number < kLeases; ++number) {
    tokens.push_back(holder_.lease({std::to_string(number)}));
    waiters.push_back(site_.client());
    waiters.push_back(site_.client());
  }
  for (std::size_t place = 0; place < waiters.size(); ++place)
    waiters[place].send({"FRESHET.AWAIT", "3600000", "MEMO", std::to_string(place / 2)});
  // One that has gone is not missed.
  waiters.pop_front();
  EXPECT_TRUE(holder_.store(tokens.front(), "value"));
  for (RawClient& waiter : waiters) EXPECT_THAT(waiter.receive(), testing::AnyOf("0", "1"));
  EXPECT_LE(figure("tracking_clients"), 64);
}

TEST_F(AwaitTest, GoesByAclsAndSaysWhatItCannotRead) {
  site_.redis({"ACL", "SETUSER", "default", "-client|tracking"});
  lease_of_key(holder_, "item:1");
  EXPECT_THAT(waiter_.pipeline({{"FRESHET.AWAIT", "60000", "LEASE", "item:1"}, {"FRESHET.LEASE", "item:1"}}),
              ElementsAre("0", R"(["wait", 10])"));
  EXPECT_THAT(waiter_.pipeline({{"FRESHET.AWAIT", "0", "MEMO", "f"},
                                {"FRESHET.AWAIT", "soon", "MEMO", "f"},
                                {"FRESHET.AWAIT", "5", "MEMO", "f", "SESSION"},
                                {"FRESHET.AWAIT", "5", "LEASE", "item:1", "item:2"},
                                {"FRESHET.AWAIT", "5", "GET", "item:1"}}),
              testing::Each(StartsWith("-ERR FRESHET.AWAIT takes")));
  EXPECT_THAT(waiter_({"FRESHET.AWAIT", "5", "LEASE", "other"}), StartsWith("-ERR no rule matches"));
  EXPECT_THAT(waiter_.pipeline({{"SELECT", "1"}, {"FRESHET.AWAIT", "5", "MEMO", "f"}}),
              ElementsAre("OK", HasSubstr("database 0")));

  site_.redis({"ACL", "SETUSER", "app", "on", ">pw", "+get", "~shop:*", "~item:2"});
  EXPECT_THAT(site_.client().pipeline({{"AUTH", "app", "pw"},
                                       {"FRESHET.AWAIT", "5", "MEMO", "shop:f"},
                                       {"FRESHET.AWAIT", "5", "LEASE", "item:2"},
                                       {"FRESHET.AWAIT", "5", "MEMO", "secret"},
                                       {"FRESHET.AWAIT", "5", "LEASE", "item:1"}}),
              ElementsAre("OK", "1", "1", StartsWith("-NOPERM"), StartsWith("-NOPERM")));
}

TEST(AwaitInCluster, IsWokenByTheKeysShard) {
  sandbox::RedisCluster cluster;
  Site site;
  site.servers().redis_url = cluster.url();
  site.serve(kAwaitedRule);
  RawClient holder = site.client();
  RawClient waiter = site.client();
  std::string key;
  std::string token;
  const auto lease_key = [&](int attempt) {
    key = fmt::format("item:{}", attempt);
    token = lease_of_key(holder, key);
    return Keys{"FRESHET.AWAIT", "60000", "LEASE", key};
  };
  const auto is_tracked = [&] {
    const std::string info = cluster.primary(cluster.owner_of(cluster.slot_of(key))).call({"INFO", "stats"}).text;
    return info.find("tracking_total_keys:1") != std::string::npos;
  };
  EXPECT_TRUE(is_woken(waiter, lease_key, is_tracked, [&] { holder({"FRESHET.FILL", key, token, "tea"}); }));
}

}  // namespace
}  // namespace freshet::support
