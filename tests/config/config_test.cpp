#include "config/config.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "support/config_text.h"
#include "support/environment.h"
#include "support/labels.h"

namespace freshet::config {
namespace {

using namespace support;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

LABEL_FILE({quick});

/// In both, `setting` is on line 3.
std::string with_source_setting(const std::string& setting) {
  return kSourceSection + setting + "\n" + kRedisSection + kItemRule;
}

std::string with_redis_setting(const std::string& setting) {
  return kRedisSection + setting + "\n" + kSourceSection + kItemRule;
}

TEST(Config, DefaultsWhatIsLeftOut) {
  const Config config = config_of(kSmallestConfig);
  EXPECT_EQ(config.source_url, "postgres://db/shop");
  EXPECT_EQ(config.name, "freshet");
  EXPECT_EQ(config.retention_alarm, 1U << 30);
  EXPECT_EQ(config.redis.address(), "cache:6379/0");
  EXPECT_EQ(config.sweep_rate, 200'000U);
  EXPECT_THAT(config.unused, IsEmpty());
}

TEST(Config, AllowsAnUnboundedSlotOnlyByName) {
  EXPECT_FALSE(config_of(kSmallestConfig).allow_unbounded_slot);
  EXPECT_FALSE(config_of(with_source_setting("allow_unbounded_slot = false")).allow_unbounded_slot);
  EXPECT_TRUE(config_of(with_source_setting("allow_unbounded_slot = true")).allow_unbounded_slot);
  const std::string mysql = "[source]\nurl = 'mysql://app@db/shop'\nallow_unbounded_slot = true\n";
  EXPECT_THAT(config_of(mysql + kRedisSection + kItemRule).unused, ElementsAre(HasSubstr("on MySQL")));
}

TEST(Config, TrustsACleanRestartOnlyByNameAndOnlyOfMysql) {
  const std::string mysql = "[source]\nurl = 'mysql://app@db/shop'\n";
  EXPECT_FALSE(config_of(mysql + kRedisSection + kItemRule).trust_clean_restart);
  EXPECT_TRUE(config_of(mysql + "trust_clean_restart = true\n" + kRedisSection + kItemRule).trust_clean_restart);
  EXPECT_FALSE(config_of(with_source_setting("trust_clean_restart = false")).trust_clean_restart);
  EXPECT_THAT(config_refusal(with_source_setting("trust_clean_restart = true")),
              HasSubstr("f.toml:3: `trust_clean_restart` is only for MySQL and MariaDB"));
}

TEST(Config, ReadsTheIndexMemoryWhichMayBeZero) {
  EXPECT_EQ(config_of(kSmallestConfig).index_memory, 512U << 20);
  EXPECT_EQ(config_of(with_redis_setting("index_memory = '2GB'")).index_memory, 2U << 30);
  for (const std::string zero : {"0", "'0'", "'0MB'"})
    EXPECT_EQ(config_of(with_redis_setting("index_memory = " + zero)).index_memory, 0U) << zero;
}

TEST(Config, ReadsTheOptionalSettings) {
  EXPECT_EQ(config_of(with_source_setting("name = 'shop_2'")).name, "shop_2");
  EXPECT_EQ(config_of(with_source_setting("retention_alarm = '512MB'")).retention_alarm, 512U << 20);
  EXPECT_EQ(config_of(with_source_setting("retention_alarm = ' 1.5 gb '")).retention_alarm, 1536U << 20);
  EXPECT_EQ(config_of(with_redis_setting("sweep_rate = 1_000")).sweep_rate, 1000U);
}

TEST(Config, ExpandsVariablesOnlyInUrlsAndKeys) {
  const ScopedVariable secret("TEST_SECRET", "a/b");
  const ScopedVariable url("TEST_URL", "redis://cache/4\n");
  const Config config = config_of(R"(source.url = "postgres://app:${TEST_SECRET}@db"
redis.url = "${TEST_URL}"
cache = [{ key = "${TEST_SECRET}", on = "${TEST_SECRET}" }])");
  EXPECT_EQ(config.source_url, "postgres://app:a%2Fb@db");
  EXPECT_EQ(config.redis.address(), "cache:6379/4");
  EXPECT_EQ(config.rules.at(0).key.text(), "a/b");
  EXPECT_EQ(config.rules.at(0).on.at(0).table, "${TEST_SECRET}");
}

TEST(Config, ReadsWhereToServeHttp) {
  EXPECT_FALSE(config_of(kSmallestConfig).http);
  EXPECT_THAT(*config_of(kSmallestConfig + "[http]").http, testing::FieldsAre("127.0.0.1", 9380, "", ""));
  const Config config = config_of(kSmallestConfig + "[http]\nlisten = '[::]:80'");
  EXPECT_THAT(*config.http, testing::FieldsAre("::", 80, "", ""));
  EXPECT_THAT(config.unused, IsEmpty());
}

TEST(Config, ReadsTheGateway) {
  EXPECT_FALSE(config_of(kSmallestConfig).gateway);
  const Listen usual = config_of(kSmallestConfig + "[gateway]").gateway->listen;
  EXPECT_EQ(usual.host + " " + std::to_string(usual.port), "127.0.0.1 6380");
  const std::string text =
      kSmallestConfig +
      "[gateway]\nlisten = ' [::1]:7000'\ntls_certificate = 'a.pem'\ntls_key = '/b.key'\nmax_request = '1MB'";
  const GatewayOptions options = *parse_config(text, "etc/f.toml").gateway;
  EXPECT_EQ(options.listen.host, "::1");
  EXPECT_EQ(options.listen.tls_certificate + " " + options.listen.tls_key, "etc/a.pem /b.key");
  EXPECT_EQ(options.max_request, 1U << 20U);
  for (const char* line :
       {"tls_key = 'b.key'", "max_request = '1KB'", "max_request = '1GB'", "timeout = '1ms'", "max_connections = 0",
        "threads = 0", "threads = 257", "ports = [6381]", "ports = [{ port = 6381 }]",
        "ports = [{ port = 6380, freshness = 'latest' }]", "ports = [{ port = 6381, freshness = 'soon' }]"}) {
    EXPECT_THAT(config_refusal(kSmallestConfig + "[gateway]\n" + line), StartsWith("f.toml:")) << line;
  }
}

TEST(Config, OffersTheNearestSpellingOfTheFirstUnknownSetting) {
  EXPECT_EQ(config_refusal(with_source_setting("replica = []\naaa = 1")),
            R"(f.toml:3: unknown setting "replica" in [source]. Did you mean "replicas"?)");
  EXPECT_EQ(config_refusal(kSmallestConfig + "[[caches]]"),
            R"(f.toml:8: unknown setting "caches" in the file. Did you mean "cache"?)");
  EXPECT_EQ(config_refusal(with_redis_setting("password = 'hunter2'")),
            R"(f.toml:3: unknown setting "password" in [redis]. Use one of: url, sweep_rate, index_memory.)");
}

TEST(Config, RefusesABadValueAtItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {with_source_setting("name = 'Shop'"), "`name` cannot name a follower"},
      {with_source_setting("name = '2shop'"), "`name` cannot name a follower"},
      {with_source_setting("name = 'my-shop'"), "`name` cannot name a follower"},
      {with_source_setting("name = '" + std::string(41, 'a') + "'"), "`name` cannot name a follower"},
      {with_source_setting("name = ' '"), "`name` is an empty string"},
      {with_source_setting("retention_alarm = 1024"), "`retention_alarm` is a number. Write a size"},
      {with_source_setting("retention_alarm = '1024'"), "`retention_alarm` is not a size"},
      {with_source_setting("retention_alarm = '0GB'"), "`retention_alarm` is not a size"},
      {with_source_setting("retention_alarm = '99999999999TB'"), "`retention_alarm` is not a size"},
      {with_source_setting("replicas = ['mysql://app@replica/shop']"),
       "a replica's URL is of another kind of database"},
      {with_source_setting("replicas = ['${TEST_UNSET}']"), "the environment variable TEST_UNSET is not set"},
      {with_redis_setting("index_memory = 512"), "`index_memory` is a number. Write a size"},
      {with_redis_setting("index_memory = 'MB'"), "`index_memory` is not a size. Write"},
      {with_redis_setting("index_memory = '-1MB'"), "`index_memory` is not a size. Write"},
      {with_redis_setting("sweep_rate = 999"), "`sweep_rate` is out of range"},
      {with_redis_setting("sweep_rate = 4294967296"), "`sweep_rate` is out of range"},
      {with_redis_setting("sweep_rate = '5000'"), "`sweep_rate` is a string"},
      {"\n[http]\nlisten = '9380'\n" + kSmallestConfig, "`listen` is not a host and a port"},
      {"\n[http]\nlisten = 'localhost:70000'\n" + kSmallestConfig, "`listen` is not a host and a port"},
      {"\n\ngateway = true\n" + kSmallestConfig, "`gateway` is a boolean. Write it as a table, [gateway]"},
      {"\n[redis]\nurl = 'redis://a,b'\n" + kSourceSection, "the Redis URL has several hosts"},
      {kSourceSection + "[redis]\n", "[redis] has no `url`"},
  };
  for (const auto& [text, problem] : cases) EXPECT_THAT(config_refusal(text), StartsWith("f.toml:3: " + problem));
}

TEST(Config, PointsAtInitWhenASectionIsMissing) {
  const std::vector<std::string> texts{"", kSourceSection + kItemRule, kSourceSection + kRedisSection,
                                       "cache = []\n" + kSourceSection + kRedisSection};
  for (const std::string& text : texts) {
    EXPECT_THAT(config_refusal(text), AllOf(StartsWith("f.toml:1: "), HasSubstr("`freshet init")));
  }
}

TEST(Config, ThePackagedExampleIsValid) {
  const ScopedVariable password("DB_PASSWORD", "secret");
  const Config config = load_config(FRESHET_SOURCE_DIR "/packaging/freshet.toml");
  EXPECT_EQ(config.rules.size(), 2);
  EXPECT_TRUE(config.unused.empty());
}

TEST(Config, IsLoadedFromAFile) {
  const std::string file = ::testing::TempDir() + "freshet-config-" + std::to_string(::getpid()) + ".toml";
  std::ofstream(file) << kSmallestConfig;
  EXPECT_EQ(load_config(file).rules.at(0).where, file + ":6");

  std::filesystem::resize_file(file, std::uintmax_t{5} << 20);
  EXPECT_THAT(refusal_of([&] { load_config(file); }), HasSubstr("over 4 MB"));

  std::filesystem::remove(file);
  EXPECT_THAT(refusal_of([&] { load_config(file); }),
              AllOf(StartsWith(file), HasSubstr("No such file"), HasSubstr("`freshet init")));
  EXPECT_THAT(refusal_of([] { load_config(::testing::TempDir()); }), HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace freshet::config
