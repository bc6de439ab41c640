#include <gmock/gmock.h>

#include "support/config_text.h"
#include "support/labels.h"

namespace freshet::config {
namespace {

using namespace std::chrono_literals;
using namespace support;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::StartsWith;

LABEL_FILE({quick});

/// The rule's header is on line 5.
std::string config_with_rule(const std::string& settings) {
  return kSourceSection + kRedisSection + "[[cache]]\n" + settings;
}

rules::Rule item_rule_with(const std::string& settings) {
  return config_of(kSmallestConfig + settings).rules.at(0);
}

TEST(ConfigRule, IsNamedAfterItsKeyByDefault) {
  const rules::Rule rule = item_rule_with("");
  EXPECT_EQ(rule.name, "item:{id}");
  EXPECT_EQ(rule.where, "f.toml:6");
  EXPECT_EQ(rule.format, rules::Format::text);
  EXPECT_FALSE(rule.load);
  EXPECT_EQ(item_rule_with("name = 'item'").name, "item");
}

TEST(ConfigRule, TheDefaultLevelAllowsForMaxStalenessWhateverTheKey) {
  using enum model::Level::Kind;
  EXPECT_EQ(item_rule_with("max_staleness = '2s'").freshness, (model::Level{within, 2s, {}, true}));
  EXPECT_EQ(item_rule_with("max_staleness = '1h'\nfreshness = 'latest'").freshness, model::Level{latest});
  EXPECT_EQ(config_of(config_with_rule("key = 'k:{*}'\non = 'item'")).rules.at(0).freshness,
            (model::Level{within, 10s, {}, true}));
}

TEST(ConfigRule, NeedsEitherOnOrSql) {
  const auto with = [](const std::string& settings) { return config_with_rule("key = 'k:{id}'\n" + settings); };
  for (const char* setting : {"load", "reads", "audit_load"})
    EXPECT_TRUE(config_of(with(setting + std::string(" = 'select :id'"))).rules.at(0).is_derived()) << setting;
  EXPECT_THAT(config_refusal(with("")), testing::HasSubstr("as `load` or `reads`, or name its tables"));
  EXPECT_THAT(config_refusal(with("reads = []")), StartsWith("f.toml:7: `reads` is empty."));
  EXPECT_THAT(config_refusal(with("reads = ['select 1', 'select :other']")), testing::HasSubstr("other"));
}

TEST(ConfigRule, ReadsWhatTheDerivationIsTold) {
  const rules::Rule rule = item_rule_with(
      "reads = ['select 1', 'select :id']\nignore = ' item.seen '\nfunctions = { 'shop.Tax' = 'rate', slug = [] }");
  EXPECT_EQ(rule.reads.size(), 2U);
  EXPECT_THAT(rule.ignore, ElementsAre("item.seen"));
  EXPECT_EQ(rule.functions, (rules::Functions{{"shop.Tax", {"rate"}}, {"slug", {}}}));
  EXPECT_THAT(config_refusal(kSmallestConfig + "functions = ['slug']"),
              StartsWith("f.toml:8: `functions` has the wrong type."));
}

TEST(ConfigRule, ReadsEachFormOfDependencyWithItsLine) {
  const Config config = config_of(config_with_rule(R"(key = "film:{film_id}"
on = ["shop.film",
  { table = "actor", columns = ["first", "last"], via = "select film_id from role where actor_id = :id" }])"));
  const auto& on = config.rules.at(0).on;
  ASSERT_EQ(on.size(), 2U);
  EXPECT_EQ(on[0].table, "shop.film");
  EXPECT_THAT(on[0].columns, IsEmpty());
  EXPECT_FALSE(on[0].via);
  EXPECT_EQ(on[0].where, "f.toml:7");
  EXPECT_EQ(on[1].table, "actor");
  EXPECT_THAT(on[1].columns, ElementsAre("first", "last"));
  EXPECT_THAT(on[1].via.value().parameters(), ElementsAre("id"));
  EXPECT_EQ(on[1].where, "f.toml:8");
}

TEST(ConfigRule, TakesOneDependencyWithoutAnArray) {
  for (const char* on : {"on = 'item'", "on = { table = 'item' }", "[[cache.on]]\ntable = 'item'"}) {
    EXPECT_EQ(config_of(config_with_rule(std::string("key = 'k'\n") + on)).rules.at(0).on.at(0).table, "item") << on;
  }
}

TEST(ConfigRule, DropsStraySpacesEverywhereButInTheKey) {
  const rules::Rule rule = config_of(config_with_rule(R"(key = " k "
on = [" item ", { table = " shop.tag ", columns = [" label "] }]
delete_again = " 2 s "
format = " hash ")"))
                               .rules.at(0);
  EXPECT_EQ(rule.key.text(), " k ");
  EXPECT_EQ(rule.on.at(0).table, "item");
  EXPECT_EQ(rule.on.at(1).table, "shop.tag");
  EXPECT_THAT(rule.on.at(1).columns, ElementsAre("label"));
  EXPECT_EQ(rule.delete_again, 2s);
  EXPECT_EQ(rule.format, rules::Format::hash);
}

TEST(ConfigRule, ReadsTheJsonFormats) {
  EXPECT_EQ(item_rule_with("format = 'json'").format, rules::Format::json);
  EXPECT_EQ(item_rule_with("format = 'json-array'").format, rules::Format::json_array);
}

TEST(ConfigRule, DeletesAgainByDefaultOnlyWithoutALoad) {
  EXPECT_EQ(item_rule_with("").delete_again, 500ms);
  EXPECT_EQ(item_rule_with("load = 'select :id'").delete_again, 0ms);
  EXPECT_EQ(item_rule_with("load = 'select :id'\ndelete_again = '1h'").delete_again, 1h);
  EXPECT_EQ(item_rule_with("delete_again = '0s'").delete_again, 0ms);
}

TEST(ConfigRule, ReadsTheGatewaySettings) {
  const Config config = config_of(kSmallestConfig + R"(load = "select name from item where id = :id"
refresh = true
write = "update item set name = :value where id = :id"
delete = "delete from item where id = :id"
write_mode = "behind"
freshness = "within 250ms"
ttl = "1h"
fill_window = "2s"
[gateway])");
  const rules::Rule& rule = config.rules.front();
  EXPECT_TRUE(rule.refresh && rule.write && rule.erase && rule.behind);
  EXPECT_EQ(rule.freshness.age, Millis(250));
  EXPECT_EQ(rule.ttl, std::chrono::hours(1));
  EXPECT_EQ(rule.fill_window, Millis(2000));
  EXPECT_THAT(config.unused, IsEmpty());
}

TEST(ConfigRule, RefusesANearCacheThatCannotWork) {
  const std::string behind = "near = true\nwrite = 'select :id, :value'\nwrite_mode = 'behind'\n[gateway]";
  EXPECT_THAT(config_refusal(kSmallestConfig + behind), StartsWith("f.toml:8: a copy would hide the writes"));
  EXPECT_THAT(config_refusal(kSmallestConfig + "[gateway]\nnear_memory = '63KB'"),
              StartsWith("f.toml:9: `near_memory` is too small"));
}

TEST(ConfigRule, ListsTheSettingsThatCannotTakeEffect) {
  EXPECT_THAT(config_of(kSmallestConfig + "refresh = true\nwrite = 'update item set name = :value'").unused,
              ElementsAre("f.toml:8: `refresh` has no effect without `load`.",
                          "f.toml:9: `write` has no effect without [gateway]."));
  EXPECT_THAT(config_of(kSmallestConfig + "write_mode = 'behind'").unused,
              ElementsAre(StartsWith("f.toml:8: `write_mode`")));
}

TEST(ConfigRule, RefusesAWriteWithAParameterThatNothingGives) {
  const std::string write = "write = 'update item set name = :valeu where id = :id'\n";
  EXPECT_THAT(config_refusal(kSmallestConfig + write + "[gateway]"), testing::HasSubstr(R"(Did you mean "value"?)"));
  EXPECT_TRUE(config_of(kSmallestConfig + write + "format = 'json'\n[gateway]").rules.front().write);
}

TEST(ConfigRule, KeepsTheGatewayFromFillingAKeyThatTheApplicationPacks) {
  for (const std::string packing : {"audit_decoder = 'gunzip'\n", "audit_path = 'data'\n"}) {
    const std::string rule = kSmallestConfig + packing;
    EXPECT_THAT(config_refusal(rule + "load = 'select :id'\n[gateway]"),
                testing::HasSubstr("Rename `load` to `audit_load`"));
    const Config config = config_of(rule + "audit_load = 'select :id'\n[gateway]");
    EXPECT_TRUE(config.rules.front().audited_load() && !config.rules.front().has_sql());
    EXPECT_THAT(config.unused, IsEmpty());
  }
}

TEST(ConfigRule, RefusesABadSettingAtItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"audit_interpreter = 'php'", "`audit_interpreter` runs a decoder that Freshet ships."},
      {"audit_stream = true", "`audit_stream` is for a command of your own"},
      {"tll = '1m'", R"(unknown setting "tll" in [[cache]]. Did you mean "ttl"?)"},
      {"format = 'json_array'", R"(`format` has an unknown value. Did you mean "json-array"?)"},
      {"write_mode = 'around the back'", "`write_mode` has an unknown value. Use one of: through, behind."},
      {"freshness = 'lastest'", R"(`freshness` has an unknown value. Did you mean "latest"?)"},
      {"freshness = 'within reason'", R"("reason" is not a duration)"},
      {"ttl = 600", "`ttl` is a number. Write a duration"},
      {"ttl = '0s'", "`ttl` is zero"},
      {"fill_window = '10'", R"("10" is not a duration)"},
      {"delete_again = '61m'", "`delete_again` is over an hour"},
      {"max_staleness = '999ms'", "`max_staleness` is under a second"},
      {"max_staleness = '0s'", "`max_staleness` is under a second"},
      {"max_staleness = '61m'", "`max_staleness` is over an hour"},
      {"refresh = 'true'", "`refresh` is a string"},
      {R"(name = "a\nb")", "`name` holds a line break"},
      {"load = 'select :idd'",
       R"(`load` has the parameter "idd", which is not a placeholder of the key. Did you mean "id"?)"},
      {"load = ['select 1']", "`load` is an array"},
      {"write = 'select $1'", "the SQL has a numbered parameter"},
      {"delete = 'select :value'", R"(`delete` has the parameter "value")"},
  };
  for (const auto& [setting, problem] : cases) {
    EXPECT_THAT(config_refusal(kSmallestConfig + setting), StartsWith("f.toml:8: " + problem));
  }
}

TEST(ConfigRule, RefusesABadKeyOrDependencyAtItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"on = 'item'", "5: [[cache]] has no `key`"},
      {"key = 'k'", "5: [[cache]] has no `on`"},
      {"key = 'item:{id'", "6: the key has a { that is not closed"},
      {"key = 7", "6: `key` is a number"},
      {"key = 'k'\non = []", "7: `on` is empty"},
      {"key = 'k'\non = ['a',\n7]", "8: an entry of `on` has the wrong type"},
      {"key = 'k'\non = [{ via = 'select 1' }]", "7: an entry of `on` has no `table`"},
      {"key = 'k'\non = [{ table = 'a', column = ['b'] }]", R"(7: unknown setting "column")"},
      {"key = 'k'\non = [{ table = 'a', columns = [] }]", "7: `columns` is empty"},
      {"key = 'k'\non = [{ table = 'a', via = 'select 1; select 2' }]", "7: the SQL goes on after a semicolon"},
  };
  for (const auto& [settings, problem] : cases) {
    EXPECT_THAT(config_refusal(config_with_rule(settings)), StartsWith("f.toml:" + problem));
  }
  EXPECT_EQ(config_refusal(kSourceSection + kRedisSection + "[cache]\nkey = 'k'"),
            "f.toml:5: a rule's header has single brackets. Write [[cache]].");
}

TEST(ConfigRule, NeedsANameOfItsOwn) {
  EXPECT_THAT(config_refusal(kSmallestConfig + kItemRule),
              StartsWith("f.toml:9: the rule at f.toml:6 has the same name"));
  EXPECT_EQ(config_of(kSmallestConfig + kItemRule + "name = 'other'").rules.size(), 2U);
}

TEST(ConfigRule, MayBeOneOfTenThousandButNoMore) {
  std::string text = kSourceSection + kRedisSection;
  for (int i = 0; i < 10'000; ++i) text += "[[cache]]\nkey = 'k" + std::to_string(i) + "'\non = 'item'\n";
  EXPECT_EQ(config_of(text).rules.back().name, "k9999");
  EXPECT_THAT(config_refusal(text + kItemRule), StartsWith("f.toml:30005: there are over 10000 rules"));
}

}  // namespace
}  // namespace freshet::config
