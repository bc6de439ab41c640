#include "rules/keys/router.h"

#include <gmock/gmock.h>

#include "model/fields.h"
#include "rules/formats/formats.h"
#include "rules/formats/json_fields.h"
#include "support/labels.h"
#include "support/property.h"

namespace freshet::rules {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

LABEL_FILE({quick});

db::Schema item_schema() {
  const std::string anything(model::kAnything);
  return {.tables = {
              {"item",
               {.sql_name = "item",
                .columns = {
                    {"id", std::string(model::kIntegerShape)}, {"name", anything}, {"Odd \"tag", anything, true}}}}}};
}

Rule rule_with_key(std::string_view key, bool loads = true) {
  return {.name = std::string(key),
          .key = KeyTemplate(key),
          .on = {{"item"}},
          .load = loads ? std::optional(db::SqlTemplate("select 1")) : std::nullopt};
}

TEST(Router, FindsTheFirstRuleThatCanPrintAKey) {
  const Rules rules{rule_with_key("item:{id}"), rule_with_key("item:{id}:{*}"), rule_with_key("{id}.*/{id}"),
                    rule_with_key("own:{id}", false), rule_with_key("it{name}")};
  const Router router(rules, item_schema(), db::Dialect::postgres);
  const auto found = [&](std::string_view key) {
    const Match match = router.find(key);
    return match ? match.rule().name + " " + match.key : "";
  };
  EXPECT_EQ(found("item:-7"), "item:{id} item:-7");
  EXPECT_EQ(found("item:7:\0\n"s), "item:{id}:{*} item:7:\0\n"s);
  EXPECT_EQ(found("item:x"), "it{name} item:x");
  EXPECT_EQ(found("item:007"), "it{name} item:007");
  EXPECT_EQ(found("+07.*/7"), "{id}.*/{id} 7.*/7");
  EXPECT_EQ(found("-00.*/0"), "{id}.*/{id} 0.*/0");
  for (const char* key : {"7.*/8", "7xx/7", "own:007", "i", ""}) EXPECT_EQ(found(key), "") << key;
}

TEST(Router, MatchesALoneIntegerAsItDoesOneAmongOtherParts) {
  const Rules rules{rule_with_key("a:{id}"), rule_with_key("b:{id}.")};
  const Router router(rules, item_schema(), db::Dialect::postgres);
  support::check_property([&] {
    const std::string id = support::pick_text({"0", "1", "9", "-", "+", "/", ":", " ", "\n", "\xff"}, 4);
    RC_ASSERT((router.find_exact("a:" + id) == nullptr) == (router.find_exact("b:" + id + ".") == nullptr));
  });
  EXPECT_FALSE(router.find_exact("a:07"));
  EXPECT_EQ(router.find("a:07").key, "a:7");
}

TEST(Router, RefusesAKeyThatSplitsInTwoWaysOnlyOnARuleWithSql) {
  const Rules rules{rule_with_key("sql:{name}:{id}:{*}"), rule_with_key("own:{name}:{id}:{*}", false)};
  const Router router(rules, item_schema(), db::Dialect::postgres);
  EXPECT_TRUE(router.find_exact("sql:a:b:1:c"));
  EXPECT_FALSE(router.find_exact("sql:a:1:2:c"));
  EXPECT_EQ(router.find("sql:a:1:2:c").refusal,
            R"(the rule "sql:{name}:{id}:{*}" can split the key "sql:a:1:2:c" in two ways: (name = "a", id = "1") and )"
            R"((name = "a:1", id = "2"). In the rule's key, put "..." after the name of the placeholder that may hold )"
            "the separator, as in {*...}.");
  EXPECT_EQ(router.find("sql:a:b:01:c").key, "sql:a:b:1:c");
  EXPECT_THAT(router.find("sql:a:01:02:c").refusal, HasSubstr(R"((name = "a:01", id = "02"))"));
  EXPECT_TRUE(router.find_exact("own:a:1:2:c"));
  EXPECT_EQ(router.find("own:a:1:2:c").refusal, "");
  EXPECT_THROW(router.routes()[1]->values("own:a:1:2:c"), model::Refused);
}

TEST(Router, KeepsARouteWhoseTableHasGone) {
  const Rules rules{rule_with_key("item:{id}")};
  const db::Schema gone{.tables = {{"item", {}}}};
  const Router first(rules, item_schema(), db::Dialect::postgres);
  EXPECT_TRUE(Router(rules, {.schema = &gone, .earlier = &first}, db::Dialect::postgres).find("item:1"));
  EXPECT_FALSE(Router(rules, gone, db::Dialect::postgres).find("item:1"));
}

TEST(Router, LooksUpOnlyThePlaceholdersThatFold) {
  const Rules rules{rule_with_key("{id}:{Odd \"tag}"), rule_with_key("a:{id}")};
  EXPECT_FALSE(Route(rules[1], *basis_in(rules, 1, item_schema(), db::Dialect::mysql)).folds());
  const Route folding(rules[0], *basis_in(rules, 0, item_schema(), db::Dialect::mysql));
  EXPECT_THAT(folding.values("1:a:b"), ElementsAre("1", "a:b"));
  const db::SpellingQuery& lookup = folding.spelling_queries().at(0);
  EXPECT_EQ(lookup.sql.render([](std::size_t) { return "?"; }),
            "select `Odd \"tag` from item where `id` = ? and `Odd \"tag` = ? limit 1000");
  EXPECT_THAT(lookup.sql.parameters(), ElementsAre("id", "Odd \"tag"));
}

std::map<std::string, model::Value> field_texts(std::string_view json) {
  std::map<std::string, model::Value> texts;
  for (const auto& [name, argument] : json_fields(json)) texts[name] = argument.text;
  return texts;
}

TEST(JsonFields, KeepEveryDigitAndNestedValues) {
  EXPECT_THAT(
      field_texts(
          R"({"a": 0.10000000000000000000001, "b": [1, {"c": [], "d": "\""}, null], "e": "\u00e9", "f": false, "g": null})"),
      ElementsAre(Pair("a", "0.10000000000000000000001"), Pair("b", R"([1,{"c":[],"d":"\""},null])"), Pair("e", "é"),
                  Pair("f", "0"), Pair("g", std::nullopt)));
  EXPECT_THAT(field_texts(R"([{"a": 1}])"), testing::IsEmpty());
  EXPECT_THROW(json_fields(std::string(100'000, '[')), FormatError);
  EXPECT_THROW(json_fields("{} x"), FormatError);
}

/// Why the write is refused, or else its arguments.
std::string write_outcome(Format format, std::string_view sql, const std::string& key, const std::string& value,
                          WriteStage stage = WriteStage::offered) {
  Rules rules{rule_with_key(R"(k:{name}:{Odd "tag})")};
  rules[0].format = format;
  rules[0].write = db::SqlTemplate(sql);
  try {
    std::string shown;
    const Route route(rules[0], *basis_in(rules, 0, item_schema(), db::Dialect::postgres));
    for (const db::Argument& argument : statement_for(route, {key, value}, stage).arguments)
      shown += argument.text.value_or("NULL") + ";";
    return shown;
  } catch (const model::Refused& refusal) {
    return refusal.what();
  }
}

TEST(Formats, AWriteMayLoseNoField) {
  const auto json = [](std::string_view sql, const std::string& value) {
    return write_outcome(Format::json, sql, "k:t:tea", value);
  };
  EXPECT_THAT(json("call w(:price)", R"({"price": 1, "prices": 2})"), HasSubstr(R"(does not use the field "prices")"));
  EXPECT_EQ(
      write_outcome(Format::json, "call w(:price)", "k:t:tea", R"({"price": 1, "a": 2})", WriteStage::acknowledged),
      "1;");
  EXPECT_EQ(json("call w(:value)", R"({"a":1})"), R"({"a":1};)");
  EXPECT_EQ(json("call w(:name, :a)", R"({"a": 1, "name": true, "Odd \"tag": "Tea"})"), "t;1;");
  EXPECT_THAT(json("call w(:name)", R"({"name": "u"})"), HasSubstr("differs from the key"));
  EXPECT_THAT(json("call w(:name)", R"({"name": null})"), HasSubstr("differs from the key"));
  EXPECT_THAT(json("call w(:a)", "{}"), HasSubstr(R"(no field "a")"));

  std::string hash;
  model::append_field(hash, "a", "1");
  EXPECT_EQ(write_outcome(Format::hash, "call w(:a, :b)", "k:t:tea", hash), "1;NULL;");
  EXPECT_THAT(write_outcome(Format::hash, "call w(:value)", "k:t:tea", hash), HasSubstr("does not use the field"));
}

// A backlog can hold such a write from a gateway with another template.
TEST(Formats, AWriteToAKeyThatSplitsInTwoWaysIsRefused) {
  EXPECT_THAT(write_outcome(Format::text, "call w(:name, :value)", "k:a:b:c", "x"), HasSubstr("in two ways"));
}

TEST(Formats, ANumberThatJsonLacksIsAString) {
  Rule rule = rule_with_key("a");
  rule.format = Format::json;
  const std::vector<db::LoadedColumn> columns{{"a", db::LoadedColumn::Kind::number},
                                              {"b", db::LoadedColumn::Kind::number},
                                              {"c", db::LoadedColumn::Kind::boolean}};
  EXPECT_EQ(value_of_rows(rule, columns, {{"NaN", "007", "t"}}), R"({"a":"NaN","b":"007","c":true})");
  EXPECT_THROW(value_of_rows(rule, columns, {{"1", "1", "t"}, {"2", "2", "f"}}), ConfigError);
}

}  // namespace
}  // namespace freshet::rules
