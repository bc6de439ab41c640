#include "redis/endpoint.h"

#include <gmock/gmock.h>

#include "support/refusal.h"

namespace freshet::redis {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(RedisUrl, ReadsEveryPart) {
  const Endpoint endpoint = Endpoint::parse("redis://app:p%40ss:+%2F@cache.example:6380/3");
  EXPECT_EQ(endpoint.user, "app");
  EXPECT_EQ(endpoint.password, "p@ss:+/");
  EXPECT_EQ(endpoint.host, "cache.example");
  EXPECT_EQ(endpoint.port, 6380);
  EXPECT_EQ(endpoint.database, 3);
  EXPECT_EQ(endpoint.address(), "cache.example:6380/3");
}

TEST(RedisUrl, DefaultsWhatIsLeftOut) {
  EXPECT_EQ(Endpoint::parse("redis://cache").address(), "cache:6379/0");
  EXPECT_EQ(Endpoint::parse(" redis://cache:/ ").address(), "cache:6379/0");
  EXPECT_EQ(Endpoint::parse("redis://:secret@cache").user, "");
  EXPECT_EQ(Endpoint::parse("redis://:secret@cache").password, "secret");
}

TEST(RedisUrl, BracketsAnIpv6HostOnlyInTheAddress) {
  const Endpoint endpoint = Endpoint::parse("redis://[::1]:7000");
  EXPECT_EQ(endpoint.host, "::1");
  EXPECT_EQ(endpoint.address(), "[::1]:7000/0");
}

TEST(RedisUrl, SaysWhatIsWrongWithoutRepeatingTheUrl) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"rediss://:hunter2@h", "rediss:// is not supported by this version"},
      {"redis+cluster://:hunter2@h1:7000,h2:7001", "redis+cluster:// is not supported by this version"},
      {"redis+sentinel://:hunter2@h1,h2/main/0", "redis+sentinel:// is not supported by this version"},
      {"hunter2@h:6379", "does not begin with redis://"},
      {"redis://:a@hunter2@h", "is malformed"},
      {"redis://:hunter2@h:6379x1", "is malformed"},
      {"redis://hunter2@h", "no colon"},
      {"redis://:hunter2@", "no host"},
      {"redis://:hunter2@h:0", "port"},
      {"redis://:hunter2@h:65536", "port"},
      {"redis://:hunter2@h/-1", "database that is not a number"},
      {"redis://app:1/hunter2@h", "database that is not a number"},
      {"redis://h?password=hunter2", "takes no options"},
  };
  for (const auto& refused : cases) {
    const std::string message = support::refusal_of([&] { Endpoint::parse(refused.first); });
    EXPECT_THAT(message, HasSubstr(refused.second)) << refused.first;
    EXPECT_THAT(message, Not(HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace freshet::redis
