#include "redis/client/endpoint.h"

#include <gmock/gmock.h>

#include "support/labels.h"
#include "support/refusal.h"

namespace freshet::redis {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

LABEL_FILE({quick});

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

TEST(RedisUrl, ReadsListsOfHosts) {
  const Endpoint cluster = Endpoint::parse("redis+cluster://app:a,b@h1:7000, [::1]:7001,h3");
  EXPECT_TRUE(cluster.is_cluster());
  EXPECT_EQ(cluster.password, "a,b");
  EXPECT_EQ(cluster.address(), "h1:7000,[::1]:7001,h3:6379/0");
  EXPECT_EQ(cluster.tls, nullptr);

  const Endpoint watched = Endpoint::parse("rediss+sentinel://h1,h2:26380/my%20main/3?sentinel_password=s");
  EXPECT_FALSE(watched.is_cluster());
  EXPECT_EQ(watched.address(), "h1:26379,h2:26380/my main/3");
  EXPECT_NE(watched.at({"primary", 6379}).tls, nullptr);
}

TEST(RedisUrl, SaysWhatIsWrongWithoutRepeatingTheUrl) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"redis://:hunter2@h1,h2", "takes redis+cluster:// or redis+sentinel://"},
      {"redis+cluster://:hunter2@h1:7000,", "no host"},
      {"redis+cluster://:hunter2@h1:7000,h2:0", "port"},
      {"redis+cluster://:hunter2@h1/2", "has a database"},
      {"redis+sentinel://:hunter2@h1,h2", "which primary"},
      {"redis+sentinel://:hunter2@h1,h2/main/x", "database that is not a number"},
      {"redis://:hunter2@h?tls_ca=ca.pem", "an option that does not apply"},
      {"rediss://h?sentinel_password=hunter2", "an option that does not apply"},
      {"rediss://:hunter2@h?tls_ca=/no/such.pem", "as tls_ca: No such file"},
      {"rediss://:hunter2@h?tls_key=a.key", "go together"},
      {"redis://:hunter2@h#1", "has a #"},
      {"hunter2@h:6379", "does not begin with redis://"},
      {"redis://:a@hunter2@h", "is malformed"},
      {"redis://:hunter2@h:6379x1", "is malformed"},
      {"redis://hunter2@h", "no colon"},
      {"redis://:hunter2@", "no host"},
      {"redis://:hunter2@h:0", "port"},
      {"redis://:hunter2@h:65536", "port"},
      {"redis://:hunter2@h/-1", "database that is not a number"},
      {"redis://app:1/hunter2@h", "database that is not a number"},
      {"redis://h?password=hunter2", "an option that does not apply"},
  };
  for (const auto& refused : cases) {
    const std::string message = support::refusal_of([&] { Endpoint::parse(refused.first); });
    EXPECT_THAT(message, HasSubstr(refused.second)) << refused.first;
    EXPECT_THAT(message, Not(HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace freshet::redis
