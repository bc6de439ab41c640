#include "support/site.h"

namespace freshet::support {
namespace {

const std::string kClientScripts = FRESHET_SOURCE_DIR "/tests/gateway/clients/";

/// Each script does ordinary work through the gateway, and exits with 0 if all of it held.
class RealClient : public testing::Test {
 protected:
  RealClient() {
    site.serve(item_rule("item:{id}", kLoadName + kUpdateName) + item_rule(":1:item:{id}") +
               item_rule(":1:views.decorators.cache.{*}") +
               item_rule("hash:{id}", "format = 'hash'\nload = 'select * from item where id = :id'"));
  }

  std::string run(const Keys& arguments) {
    const os::Finished finished = os::run_program({.arguments = arguments,
                                                   .environment = {{"GATEWAY_PORT", port},
                                                                   {"DATABASE_URL", site.servers().source_url},
                                                                   {"FRESHET", FRESHET_BINARY},
                                                                   {"PYTHONDONTWRITEBYTECODE", "1"}},
                                                   .directory = site.servers().directory()},
                                                  kPatience);
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    return finished.out + finished.err;
  }

  Site site;
  std::string port = std::to_string(site.port());
};

TEST_F(RealClient, RedisCliAndRedisBenchmark) {
  EXPECT_EQ(run({"redis-cli", "-p", port, "GET", "item:1"}), "tea\n");
  EXPECT_EQ(run({"redis-cli", "-3", "-p", port, "--json", "HGETALL", "hash:2"}), R"({"id":"2","name":"pot"})"
                                                                                 "\n");
  EXPECT_EQ(run({"redis-cli", "-p", port, "--scan", "--pattern", "item:*"}), "item:1\n");
  EXPECT_THAT(run({"sh", "-c", "printf 'SET a 1\\r\\nSET item:2 piped\\r\\n' | redis-cli -p $GATEWAY_PORT --pipe"}),
              HasSubstr("errors: 0, replies: 2"));
  EXPECT_EQ(site.sql("select name from item where id = 2"), "piped");
  const std::string report = run({"redis-benchmark", "-p", port, "-q", "-n", "200", "-c", "10", "-P", "4"});
  EXPECT_THAT(report, testing::AllOf(HasSubstr("MSET (10 keys): "), testing::Not(HasSubstr("WARNING")),
                                     testing::Not(HasSubstr("Error"))));
}

// Debian's modules are for Debian's Python, whatever else is on PATH.
TEST_F(RealClient, RedisPy) {
  run({"/usr/bin/python3", kClientScripts + "redis_py.py"});
}

TEST_F(RealClient, DjangoDropsASlowFill) {
  run({"/usr/bin/python3", kClientScripts + "django_cache.py"});
}

TEST_F(RealClient, Django5) {
  const char* python = std::getenv("FRESHET_DJANGO_PYTHON");
  if (python == nullptr) GTEST_SKIP() << "Set FRESHET_DJANGO_PYTHON to a Python with Django 5 and redis-py.";
  run({python, kClientScripts + "django5_cache.py"});
}

TEST_F(RealClient, CacheManagerRefreshesAhead) {
  if (!std::filesystem::exists(kClientScripts + "node_modules")) GTEST_SKIP() << "Run `npm ci` in " << kClientScripts;
  run({"node", kClientScripts + "cache_manager.mjs"});
}

TEST_F(RealClient, NodeRedisAndIoredis) {
  if (!std::filesystem::exists(kClientScripts + "node_modules")) GTEST_SKIP() << "Run `npm ci` in " << kClientScripts;
  run({"node", kClientScripts + "node_clients.mjs"});
}

class DjangoFragment : public BrandTest {};
INSTANTIATE_TEST_SUITE_P(On, DjangoFragment, kEveryBrand, testing::PrintToStringParamName());

TEST_P(DjangoFragment, IsDroppedByARuleThatHashesItsArguments) {
  Site site(GetParam());
  const auto fragment = [](const std::string& name, const std::string& hashed) {
    const std::string md5 = "md5(concat(" + hashed + ", ':'))";
    const std::string hash = is_postgres() ? md5 : "cast(" + md5 + " as binary)";
    return rule(":1:template.cache." + name + ".{hash}",
                R"({ table = "item", via = "select )" + hash + R"( as hash" })");
  };
  site.serve(fragment("card", ":id") + fragment("badge", ":id, ':', :name"));
  const auto render = [&site](const std::string& python, const std::string& text) {
    const os::Finished finished = os::run_program(
        {.arguments = {python, "-B", kClientScripts + "django_fragments.py", std::to_string(site.port()), text}},
        kPatience);
    return finished.out + finished.err;
  };
  EXPECT_EQ(render("/usr/bin/python3", "old"), "old old old old\n");
  site.change("update item set name = 'thé' where id = 1");
  // Django 5 has the same keys, or it would not find the second item's.
  const char* newer = std::getenv("FRESHET_DJANGO_PYTHON");
  EXPECT_EQ(render(newer != nullptr ? newer : "/usr/bin/python3", "new"), "new new old old\n");
  EXPECT_EQ(site.servers().keys().size(), 4);
}

}  // namespace
}  // namespace freshet::support
