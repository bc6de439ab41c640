#include <fmt/core.h>

#include <deque>

#include "gateway/commands/plan.h"
#include "support/gateway/http_client.h"
#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;

constexpr std::size_t kMegabyte = std::size_t{1} << 20U;
const std::string kGatewayBytes = "freshet_gateway_memory_bytes";

/// All of a SET of `size` bytes but its end.
void begin_set(RawClient& client, std::size_t size) {
  try {
    client.send_bytes(fmt::format("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n${}\r\n{}", size, std::string(size, 'x')));
  } catch (const ConnectionError&) {
    SUCCEED() << "It has been refused already.";
  }
}

LABEL_TEST({tsan});
TEST(GatewayMemory, PastItsBudgetTheLargestRequestsAreRefusedAndTheOthersGoOn) {
  const HttpPort http;
  Site site;
  site.serve(item_rule("item:{id}", kLoadName) + http.section(), "max_memory = '16MB'");
  RawClient large = site.client();
  RawClient small = site.client();
  RawClient latest = site.client();
  begin_set(large, 10 * kMegabyte);
  begin_set(small, kMegabyte);
  ASSERT_TRUE(eventually([&] { return http.metric(kGatewayBytes) >= 11.0 * kMegabyte; }));
  begin_set(latest, 6 * kMegabyte);
  EXPECT_THAT(large.receive(), StartsWith("-OOM the gateway is at its max_memory"));
  EXPECT_EQ(large.receive(), "closed");
  for (RawClient* client : {&small, &latest}) {
    client->send_bytes("\r\n");
    EXPECT_EQ(client->receive(), "OK");
  }

  begin_set(latest, 20 * kMegabyte);
  EXPECT_THAT(latest.receive(), StartsWith("-OOM"));
  EXPECT_EQ(small({"GET", "item:1"}), bulk("tea"));
  EXPECT_TRUE(http.reaches(kGatewayBytes, 0));
}

TEST(GatewayMemory, UnreadRepliesCountAndOneThatCannotFitIsAnError) {
  const HttpPort http;
  Site site;
  site.serve(item_rule("item:{id}") + http.section(), "max_memory = '48MB'\nthreads = 1");
  site.redis({"SET", "big", std::string(20 * kMegabyte, 'x')});
  site.redis({"SETRANGE", "huge", std::to_string(60 * kMegabyte), "x"});
  std::deque<RawClient> idlers;
  for (int count = 0; count < 6; ++count) idlers.emplace_back(site.port()).send_all({{"INCR", "sent"}, {"GET", "big"}});
  // This reply comes after theirs, over the same link.
  ASSERT_TRUE(eventually([&] { return site.client()({"INCRBY", "sent", "0"}) == "6"; }));
  EXPECT_LE(http.metric(kGatewayBytes), 48 * kMegabyte);
  const auto gets_it = [](RawClient& idler) {
    return idler.receive() != "closed" && idler.receive().size() > kMegabyte;
  };
  EXPECT_LE(std::ranges::count_if(idlers, gets_it), 2);
  EXPECT_THAT(site.client().pipeline({{"GET", "huge"}, {"PING"}}), ElementsAre(StartsWith("-OOM"), "PONG"));
  idlers.clear();
  EXPECT_TRUE(http.reaches(kGatewayBytes, 0));
}

TEST(GatewayMemory, UnreadRepliesOnSeveralThreadsShareTheBudget) {
  const HttpPort http;
  Site site;
  site.serve(item_rule("item:{id}") + http.section(), "max_memory = '48MB'\nthreads = 3");
  site.redis({"SET", "big", std::string(20 * kMegabyte, 'x')});
  std::deque<RawClient> idlers;
  while (idlers.size() < 6) idlers.emplace_back(site.port());
  for (std::size_t count = 0; count < idlers.size(); ++count) {
    // The INCR waits for the reply to the GET, which is then in the gateway or refused.
    idlers[count].send_all({{"GET", "big"}, {"INCR", "sent"}});
    ASSERT_TRUE(eventually([&] { return site.redis({"INCRBY", "sent", "0"}) == std::to_string(count + 1); }));
    EXPECT_TRUE(eventually([&] { return http.metric(kGatewayBytes) <= 48 * kMegabyte; }));
  }
  EXPECT_LT(std::ranges::count_if(idlers, [](RawClient& idler) { return idler.receive().size() > kMegabyte; }), 6);
  idlers.clear();
  EXPECT_TRUE(http.reaches(kGatewayBytes, 0));
}

class LoadLimit : public BrandTest {};

TEST_P(LoadLimit, RefusesALongKeyAndTheRowsOfOneKeyButNotOfMany) {
  Site site(GetParam());
  site.sql("create table page (id int, size int); insert into page values (1, 600000), (2, 600000), (3, 30000000)");
  for (int rows = 0; rows < 5; ++rows) site.sql("insert into page values (4, 300000)");
  site.serve(rule("page:{id}", "'page'",
                  "format = 'json-array'\nload = \"select repeat('x', size) as x from page where id = :id\"") +
                 item_rule("name:{name}"),
             "max_load = '1MB'");
  RawClient client = site.client();
  EXPECT_THAT(client({"GET", "page:4"}), HasSubstr("max_load"));
  // Their servers do not make a string of over 16 MB.
  if (is_postgres()) {
    EXPECT_THAT(client({"GET", "page:3"}), HasSubstr("max_load"));
  }
  EXPECT_GT(client({"MGET", "page:1", "page:2"}).size(), 1'200'000U);

  const std::string tail(gateway::kLongestRuleKey, 'x');
  EXPECT_THAT(client.pipeline({{"GET", "name:" + tail}, {"SET", "other:" + tail, "a"}}),
              ElementsAre(HasSubstr("may be up to 64"), "OK"));
}

INSTANTIATE_TEST_SUITE_P(On, LoadLimit, kEveryBrand, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
