#include "support/gateway/http_client.h"
#include "support/gateway/memo_client.h"
#include "support/labels.h"
#include "support/site.h"
#include "support/workloads/traffic.h"

namespace freshet::support {
namespace {

using LevelKind = model::Level::Kind;

/// The version, and then a number that no other load gives. So a reply that has been seen before was a hit.
std::string load_with_a_mark(Brand brand, const std::string& id) {
  return fmt::format("select concat(version, ' ', {}) from account where id = {}",
                     brand == Brand::postgres ? "gen_random_uuid()" : "uuid()", id);
}

/// Writers in plain SQL, and readers at every level through two gateways: by read-through, and by their own loads.
class GatewayTraffic {
 public:
  GatewayTraffic(Site& site, Brand brand, const std::array<net::ReservedPort, 2>& ports)
      : site_(site), brand_(brand), ports_(ports) {}

  void run(int reads) {
    left_ = reads;
    take_token();
    std::vector<std::future<void>> threads;
    threads.push_back(std::async(std::launch::async, &GatewayTraffic::write, this, reads, ++seed_));
    for (int reader = 0; reader < 6; ++reader)
      threads.push_back(std::async(std::launch::async, &GatewayTraffic::read, this, ++seed_));
    for (std::future<void>& thread : threads) thread.get();
  }

  /// Step by step, at each level: a change costs one load for each of its row's keys, and both gateways then have hits.
  void expect_only_changed_rows_to_load() {
    const Keys within{"FRESHET.FRESHNESS", "within", "3600000"};
    site_.servers().sync();
    keys_loaded(0, within);
    for (int row = 0; row < 4; ++row) {
      change(row);
      take_token();
      site_.servers().sync();
      const Keys after{"FRESHET.FRESHNESS", "after", token_.second};
      const Keys latest{"FRESHET.FRESHNESS", "latest"};
      const Keys level =
          std::array{Keys{"FRESHET.FRESHNESS", "eventual"}, within, after, latest}.at(static_cast<std::size_t>(row));
      SCOPED_TRACE(level[1]);
      const Keys changed{Ledger::key(row), own_key(row)};
      if (level != latest) {
        EXPECT_EQ(keys_loaded(0, level), changed);
        // That has the near cache hear of the change, which a lower level need not wait for.
        EXPECT_THAT(keys_loaded(1, after), testing::IsEmpty());
        EXPECT_THAT(keys_loaded(1, level), testing::IsEmpty());
        continue;
      }
      // No step can come between the gateway's barrier and its look, so only some pass need find the follower there.
      EXPECT_EQ(keys_loaded(0, after), changed);
      EXPECT_TRUE(!testing::Test::HasFailure() && eventually([&] { return keys_loaded(1, latest).empty(); }));
    }
  }

  History history;
  std::array<std::atomic<int>, 4> function_hits{};  ///< By level.

 private:
  static constexpr int kReadsForAWrite = 100;
  static constexpr Millis kBound{250};

  static std::string own_key(int row) { return fmt::format("own:{}", row); }

  void change(int row) {
    site_.sql(fmt::format("update account set version = {} where id = {}", ++versions_, row));
    history.committed(row, versions_);
  }

  /// Reads every key through one gateway, and returns those whose reply is not the one that they last had.
  Keys keys_loaded(std::size_t gateway, const Keys& level) {
    RawClient client(ports_.at(gateway).number());
    EXPECT_EQ(client(level), "OK");
    Keys loaded;
    for (int row = 0; row < static_cast<int>(kRows); ++row) {
      for (const std::string& key : {Ledger::key(row), own_key(row)}) {
        std::string reply = client({"GET", key});
        if (reply == "nil") {
          const std::string value = site_.sql(load_with_a_mark(brand_, std::to_string(row)));
          EXPECT_EQ(client({"SET", key, value}), "OK");
          reply = bulk(value);
        }
        EXPECT_THAT(reply, StartsWith("\"")) << key;
        if (std::exchange(last_replies_[key], reply) != reply) loaded.push_back(key);
      }
    }
    return loaded;
  }

  void take_token() {
    const Instant asked = now();
    RawClient client(ports_[++tokens_ % 2].number());
    client.send({"FRESHET.POSITION"});
    std::pair token{asked, client.receive_reply().text};
    const std::lock_guard lock(mutex_);
    token_ = std::move(token);
  }

  void write(int reads, unsigned seed) {
    std::mt19937 random(seed);
    for (int next = reads; next > 0 && eventually([&] { return left_ <= next; }); next -= kReadsForAWrite) {
      const auto row = static_cast<int>(random() % kRows);
      if (random() % 3 == 0) {
        const std::string version = std::to_string(++versions_);
        EXPECT_EQ(RawClient(ports_[random() % 2].number())({"SET", Ledger::key(row), version}), "OK");
        history.committed(row, versions_);
      } else {
        change(row);
      }
      if (random() % 2 == 0) take_token();
    }
  }

  Keys freshness_for(History::Read& read) {
    if (read.level == LevelKind::eventual || read.level == LevelKind::latest) {
      return {"FRESHET.FRESHNESS", read.level == LevelKind::latest ? "latest" : "eventual"};
    }
    read.bound = kBound;
    if (read.level == LevelKind::within) return {"FRESHET.FRESHNESS", "within", std::to_string(kBound.count())};
    const std::lock_guard lock(mutex_);
    read.token_asked = token_.first;
    return {"FRESHET.FRESHNESS", "after", token_.second};
  }

  /// The function reads the version of one row, and that of the next.
  void call_function(MemoClient& client, History::Read read, const Site::Sql& sql) {
    Keys words = freshness_for(read);
    words.front() = fmt::format("pair:{}", read.row);
    const std::array rows{read.row, (read.row + 1) % static_cast<int>(kRows)};
    const auto query = [&](std::size_t place) {
      return fmt::format("select version from account where id = {}", rows.at(place));
    };
    read.began = now();
    const MemoClient::Result result =
        client.call(words, {{query(0)}, {query(1)}}, [&](std::size_t place) { return sql(query(place)); });
    read.ended = now();
    if (result.is_hit) ++function_hits.at(static_cast<std::size_t>(read.level));
    for (std::size_t place = 0; place < rows.size(); ++place) {
      read.row = rows.at(place);
      read.version = parse_integer<History::Version>(split(result.value, ';').at(place)).value();
      history.add(read);
    }
  }

  void read(unsigned seed) {
    std::mt19937 random(seed);
    std::array clients{MemoClient(ports_[0].number()), MemoClient(ports_[1].number())};
    const Site::Sql sql = site_.connect();
    while (left_-- > 0) {
      History::Read read{.level = static_cast<LevelKind>(random() % 4), .row = static_cast<int>(random() % kRows)};
      const bool own = random() % 2 == 0;
      const std::string key = own ? own_key(read.row) : Ledger::key(read.row);
      MemoClient& client = clients[random() % 2];
      if (random() % 3 == 0) {
        call_function(client, read, sql);
        continue;
      }
      ASSERT_EQ(client(freshness_for(read)), "OK");
      read.began = now();
      client.send({"GET", key});
      redis::Reply reply = client.receive_reply();
      if (own && reply.type == redis::Reply::Type::null) {
        reply.text = sql(fmt::format("select version from account where id = {}", read.row));
        ASSERT_EQ(clients[random() % 2]({"SET", key, reply.text}), "OK");
      }
      read.ended = now();
      ASSERT_NE(reply.type, redis::Reply::Type::error) << reply.text;
      read.version = std::stoll(reply.text);
      history.add(read);
    }
  }

  static constexpr unsigned kRows = 10;

  Site& site_;
  Brand brand_;
  const std::array<net::ReservedPort, 2>& ports_;
  unsigned seed_ = 0;
  unsigned tokens_ = 0;
  History::Version versions_ = 0;
  std::atomic<int> left_ = 0;
  std::map<std::string, std::string> last_replies_;
  std::mutex mutex_;
  std::pair<Instant, std::string> token_;
};

class GatewayHistory : public BrandTest {};

LABEL_TEST({tsan, no_asan}, Brand::postgres);
LABEL_TEST({tsan, no_asan}, Brand::mariadb);
TEST_P(GatewayHistory, NoReadThroughTwoGatewaysBreaksItsLevel) {
  Site site(GetParam());
  site.sql(Ledger::table_statements());
  const std::string statements = fmt::format(
      "ttl = '1h'\ndelete_again = '0s'\nload = \"{}\"\nwrite = 'update account set version = :value where id = :id'",
      load_with_a_mark(GetParam(), ":id"));
  const auto rules = [&](const std::string& near) {
    return kMemo + rule("own:{id}", "'account'", near + "delete_again = '0s'") +
           rule("account:{id}", "'account'", near + statements);
  };
  site.serve(rules(""));
  const std::array<net::ReservedPort, 2> ports;
  const std::unique_ptr<Background> gateway = site.start_another(ports[0]);
  const HttpPort http;
  site.configure(rules("near = true\n") + "\n" + http.section());
  const std::unique_ptr<Background> near_gateway = site.start_another(ports[1]);
  BaseDeployment& servers = site.servers();
  GatewayTraffic traffic(site, GetParam(), ports);

  traffic.run(5000);
  traffic.expect_only_changed_rows_to_load();
  servers.follower().process().signal(SIGSTOP);
  traffic.run(1500);
  servers.follower().process().signal(SIGCONT);
  traffic.run(1000);
  // One of the gateways takes the lead.
  servers.follower().kill();
  traffic.run(1000);
  traffic.expect_only_changed_rows_to_load();
  traffic.run(1500);
  EXPECT_THAT(traffic.history.violations(), testing::IsEmpty());

  EXPECT_GT(http.metric("freshet_near_hits_total"), 0);
  for (const std::atomic<int>& hits : traffic.function_hits) EXPECT_GT(hits.load(), 0);
  servers.sync();
  for (const std::string& key : servers.keys()) {
    const std::string version = site.sql("select version from account where id = " + key.substr(key.find(':') + 1));
    EXPECT_THAT(site.redis({"GET", key}), testing::AnyOf(bulk(version), StartsWith('"' + version + ' '))) << key;
  }
}

INSTANTIATE_TEST_SUITE_P(On, GatewayHistory, kEveryBrand, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
