#include <gmock/gmock.h>

#include <set>

#include "base/text.h"
#include "config/url.h"
#include "support/config_text.h"
#include "support/labels.h"
#include "support/property.h"

namespace freshet::config {
namespace {

using namespace support;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

LABEL_FILE({quick});

const std::string kConfigWithEverySetting = R"([source]
url = "postgres://app:hunter2@db:5432/shop"  # a comment
replicas = ["postgres://replica/shop?password=hunter2"]
name = "shop"
retention_alarm = "2GB"
[redis]
url = 'redis://:hunter2@cache:6379/1'
sweep_rate = 50_000
[http]
listen = "127.0.0.1:9380"
[[cache]]
name = "item"
key = "item:{id}"
on = ["item", { table = "tag", columns = ["label"], via = "select :item_id as id" }]
load = """
select name from item
where id = :id"""
format = "json"
ttl = "10m"
freshness = "within 1s"
refresh = true
delete_again = "1s"
[[cache]]
key = "search:{*}"
on = "item"
)";

std::string repeated_text(const std::string& piece, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += piece;
  return text;
}

TEST(ConfigSyntax, ReadsAFileAsWindowsSavesIt) {
  std::string text = "\xef\xbb\xbf";
  for (const char letter : kConfigWithEverySetting) text += letter == '\n' ? "\r\n" : std::string(1, letter);
  const Config config = config_of(text);
  EXPECT_EQ(config.source_url, "postgres://app:hunter2@db:5432/shop");
  EXPECT_EQ(config.rules.at(0).load.value().text(), "select name from item\nwhere id = :id");
  EXPECT_EQ(config.rules.at(1).where, "f.toml:24");
}

TEST(ConfigSyntax, AsksForUtf8) {
  using namespace std::string_literals;
  for (const std::string& text : {"\xff\xfe[\0s\0"s, "\xfe\xff\0[\0s"s, "[\0s\0"s, "\0[\0s"s}) {
    EXPECT_EQ(config_refusal(text), "f.toml:1: the file is UTF-16. Save it as UTF-8.");
  }
  EXPECT_THAT(config_refusal(kSmallestConfig + "# caf\xe9 au lait\n"),
              AllOf(StartsWith("f.toml:8: "), HasSubstr("Save the file as UTF-8.")));
}

TEST(ConfigSyntax, GivesTheLineAndTheFixOfATomlError) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"ttl = 10m\n", R"(as name = "value")"},        {"ttl: '10m'\n", "expected '='"},
      {"ttl = \"10m\n", "Close the quote"},           {"load = \"select '\\d'\"\n", "Double the backslash"},
      {"ttl = '10m'\rname = 'item'\r", "LF or CRLF"}, {"key = 'again'\n", "begin a new rule with [[cache]]"},
  };
  for (const auto& [line, fix] : cases) {
    EXPECT_THAT(config_refusal(kSmallestConfig + line), AllOf(StartsWith("f.toml:8: not valid TOML"), HasSubstr(fix)));
  }
}

TEST(ConfigSyntax, NeverRepeatsAPasswordThatWasPutInTheWrongPlace) {
  for (const char* line : {"password = 77777777777777777777777", "password = tr77", "password = 0x77777777777777777",
                           R"(name = "a\77")", "'redis://:77@h' = 1", "'redis://:77@h' = 1\n'redis://:77@h' = 2",
                           "ttl = 'redis://:77@h'", "format = 'redis://:77@h'"}) {
    EXPECT_THAT(config_refusal(kSmallestConfig + line), AllOf(StartsWith("f.toml:"), Not(HasSubstr("77")))) << line;
  }
}

TEST(ConfigSyntax, RefusesNestingThatWouldExhaustTheParser) {
  const std::string deep = repeated_text("a.", 200'000) + "a";
  EXPECT_THAT(config_refusal(deep + " = 1"), StartsWith("f.toml:1: the line has too many dots"));
  EXPECT_THAT(config_refusal("a = '''x''''\nb = \"\\\"\" # '\n[" + deep + "]"),
              StartsWith("f.toml:3: the line has too many dots"));
  EXPECT_THAT(config_refusal("a = " + std::string(1000, '[')), StartsWith("f.toml:1: not valid TOML"));
  EXPECT_THAT(config_refusal(repeated_text("[[a]]\n", 100'001)),
              StartsWith("f.toml:100001: there are too many headers"));
}

TEST(ConfigSyntax, DoesNotCountDotsInStringsAndComments) {
  const std::string sql = "select " + repeated_text("t.a, ", 100) + "'\"' from t";
  const std::string text = kSmallestConfig + "# " + sql + "\nload = '''\n" + sql + "'''";
  EXPECT_EQ(config_of(text).rules.at(0).load.value().text(), sql);
}

TEST(ConfigSyntax, RefusesACorruptFileAtOneOfItsLinesOrGivesAValidConfig) {
  int accepted = 0;
  check_property(
      [&] {
        const std::string text = pick_corruption(kConfigWithEverySetting);
        if (const std::string message = config_refusal(text); message != kAccepted) {
          const auto line = parse_integer<std::size_t>(split(message, ':').at(1)).value_or(0);
          RC_ASSERT(message.starts_with("f.toml:") && line >= 1 && line <= split(text + " ", '\n').size());
          RC_ASSERT(message == one_line(message));
          RC_ASSERT(message.find("hunter2") == std::string::npos);
          return;
        }
        ++accepted;
        const Config config = config_of(text);
        check_source_url(config.source_url);
        std::set<std::string> names;
        for (const rules::Rule& rule : config.rules) {
          RC_ASSERT(names.insert(rule.name).second);
          RC_ASSERT(!rule.on.empty());
          RC_ASSERT(rule.delete_again <= std::chrono::hours(1));
        }
        RC_ASSERT(!names.empty());
      },
      2000);
  EXPECT_GT(accepted, 50);
}

}  // namespace
}  // namespace freshet::config
