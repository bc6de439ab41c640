#include "rules/keys/near_miss.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/labels.h"
#include "support/property.h"

namespace freshet::rules {
namespace {

using testing::HasSubstr;
using Kind = NearMiss::Kind;

LABEL_FILE({quick});

Router router_of(const std::vector<std::string>& keys) {
  const db::Schema schema{.tables = {{"film",
                                      {.sql_name = "film",
                                       .columns = {{"id", std::string(model::kIntegerShape)},
                                                   {"name", std::string(model::kAnything)},
                                                   {"uuid", std::string(model::kUuidShape)}}}}}};
  Rules rules;
  for (const std::string& key : keys) rules.push_back({.name = key, .key = KeyTemplate(key), .on = {{"film"}}});
  return {rules, schema, db::Dialect::postgres};
}

const std::vector<std::string> kKeys{"film:{no_such_column}", "page:{id}",         "film:{id}",
                                     "film_page:{id}",        "shop:1:actor:{id}", "category:{id}:list:{*}",
                                     "order/{uuid}",          "{id}:rank",         "user:{name}"};

TEST(NearMiss, NamesTheRuleAndTheDifference) {
  struct Case {
    std::string key, rule;
    Kind kind;
    std::string words, fitting_key;
  };
  const Router router = router_of(kKeys);
  for (const Case& expected : std::vector<Case>{
           {"film:1 ", "film:{id}", Kind::wrapped, "a space at its end"},
           {"\u00a0\"film:1\"\n", "film:{id}", Kind::wrapped, "the rule matches \"film:1\""},
           {"film:007", "film:{id}", Kind::respelled, "drops \"film:7\""},
           {"shop:1:film:1", "film:{id}", Kind::extra_prefix, "prefix \"shop:1:\"", "shop:1:film:{id}"},
           {" :1:film:1", "film:{id}", Kind::extra_prefix, "a space in front", ":1:film:{id}"},
           {":1:film_page:7", "film_page:{id}", Kind::extra_prefix, "prefix \":1:\"", ":1:film_page:{id}"},
           {"{a}:user:bob", "user:{name}", Kind::extra_prefix, "prefix \"{a}:\"", "{{a}}:user:{name}"},
           {"app:7:rank", "{id}:rank", Kind::extra_prefix, "prefix \"app:\"", "app:{id}:rank"},
           {"actor:3", "shop:1:actor:{id}", Kind::missing_prefix, "\"shop:1:actor:3\"", "actor:{id}"},
           {"shop:2:actor:3", "shop:1:actor:{id}", Kind::other_prefix, "\"shop:2:\"", "shop:2:actor:{id}"},
           {"Film:1", "film:{id}", Kind::letter_case, "lower case", "Film:{id}"},
           {"film::1", "film:{id}", Kind::separator, "separators", "film::{id}"},
           {"category/3/list/a", "category:{id}:list:{*}", Kind::separator, "separators", "category/{id}/list/{*}"},
           {"film:1:lock", "film:{id}", Kind::extra_suffix, "\":lock\""},
           {"film:abc", "film:{id}", Kind::wrong_type, "\"abc\" for {id}, which must be an integer"},
           {"order/17", "order/{uuid}", Kind::wrong_type, "UUID"},
           {"category:3", "category:{id}:list:{*}", Kind::cut_short, "\":list:\""},
           {"flim:1", "film:{id}", Kind::typo, "\"flim:\" where the rule has \"film:\"", "flim:{id}"},
           {"films:1", "film:{id}", Kind::typo, "typo", "films:{id}"}}) {
    SCOPED_TRACE(expected.key);
    const std::optional<NearMiss> miss = nearest_rule(router, expected.key);
    ASSERT_TRUE(miss);
    EXPECT_EQ(kKeys[miss->rule], expected.rule);
    EXPECT_EQ(miss->kind, expected.kind);
    EXPECT_THAT(miss->difference, HasSubstr(expected.words));
    EXPECT_EQ(miss->fitting_key, expected.fitting_key);
  }
}

TEST(NearMiss, FindsNoneForAKeyOfAnotherKind) {
  const Router router = router_of(kKeys);
  for (const char* key : {"", " ", "7", "session:7", "microfilm:1", "celery-task-meta-1", "freshet:film:1", "cart:1"})
    EXPECT_FALSE(nearest_rule(router, key)) << key;
}

TEST(NearMiss, OffersOnlyFixesThatWork) {
  const Router router = router_of(kKeys);
  support::check_property([&] {
    const std::string key =
        support::pick_text({"film", "Film", "actor", "shop:1:", "user", "rank", ":", ":", "/", "7", "0", "{", "x"}, 5);
    const std::optional<NearMiss> miss = router.matches(key) ? std::nullopt : nearest_rule(router, key);
    if (miss && !miss->meant.empty()) RC_ASSERT(router.routes()[miss->rule]->matches(miss->meant));
    if (miss && !miss->fitting_key.empty()) RC_ASSERT(router_of({miss->fitting_key}).matches(key));
  });
}

TEST(NearMiss, AnswersForALongKeyAmongManyRules) {
  std::vector<std::string> keys;
  keys.reserve(1000);
  for (int rule = 0; rule < 1000; ++rule) keys.push_back(fmt::format("app:kind{}:{{name}}:{{id}}", rule));
  const Router router = router_of(keys);
  const std::optional<NearMiss> miss = nearest_rule(router, ":1:app:kind999:" + std::string(65536, ':') + "7");
  ASSERT_TRUE(miss);
  EXPECT_EQ(miss->rule, 999U);
  EXPECT_LT(miss->difference.size(), 1000U);
  EXPECT_EQ(nearest_rule(router, "app:Kind999:bob:7").value().rule, 999U);
}

}  // namespace
}  // namespace freshet::rules
