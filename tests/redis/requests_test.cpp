#include "redis/store/requests.h"

#include <gmock/gmock.h>

#include "sandbox/redis_server.h"

namespace freshet::redis {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class RequestsInRedis : public testing::Test {
 protected:
  sandbox::RedisServer server_;
  Requests requests_{Endpoint::parse(server_.url()), "shop"};
};

TEST_F(RequestsInRedis, EachIsTakenOnceAndInOrder) {
  const model::Request odd{"later", "any bytes\n%"};
  const model::Request bare{"bare", ""};
  for (const model::Request& request : {odd, bare, odd}) requests_.send(request);
  EXPECT_THAT(Requests(Endpoint::parse(server_.url()), "other").take(), IsEmpty());
  EXPECT_THAT(requests_.take(), ElementsAre(odd, bare));
  EXPECT_THAT(requests_.take(), IsEmpty());
}

TEST_F(RequestsInRedis, TheKeyHasAVersionAndExpires) {
  requests_.send({"hurry", "0000000000000010"});
  EXPECT_EQ(server_.call({"GET", "freshet:shop:requests"}).text, "v1\nhurry 0000000000000010\n");
  EXPECT_GT(server_.call({"PTTL", "freshet:shop:requests"}).integer, 0);
}

TEST_F(RequestsInRedis, TheyAreBoundedAndWorkWhenRedisIsOutOfMemory) {
  server_.call({"CONFIG", "SET", "maxmemory", "1"});
  for (const char letter : {'a', 'b', 'c'}) requests_.send({"large", std::string(300'000, letter)});
  EXPECT_THAT(requests_.take(), testing::SizeIs(2));
}

}  // namespace
}  // namespace freshet::redis
