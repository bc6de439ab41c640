#include <gmock/gmock.h>

#include "rules/keys/key_spelling.h"
#include "support/config_text.h"
#include "support/environment.h"
#include "support/labels.h"

namespace freshet::support {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

LABEL_FILE({quick});

std::string config_with_key(const std::string& key, const std::string& more = "on = ['item']") {
  return kSourceSection + kRedisSection + "[[cache]]\nkey = '" + key + "'\n" + more;
}

rules::Rule rule_with_prefix(const std::string& value, const std::string& key = "${KEY_PREFIX}:item:{id}") {
  const ScopedVariable prefix("KEY_PREFIX", value);
  return config_of(config_with_key(key)).rules.at(0);
}

TEST(KeyVariables, AValueIsLiteralText) {
  for (const std::string value : {"shop:1", "", "{id}", "{", "}", "{*}", "${KEY_PREFIX}", "a*[b]\\ é"}) {
    const rules::Rule rule = rule_with_prefix(value);
    EXPECT_EQ(rule.key.parts().at(0).text, value + ":item:");
    EXPECT_EQ(rule.key.parts().size(), 2U);
  }
  EXPECT_EQ(rule_with_prefix("a", "{{${KEY_PREFIX}}}:{id}").key.parts().at(0).text, "{a}:");
  EXPECT_EQ(rule_with_prefix("}", "{id}${KEY_PREFIX}").key.parts().at(1).text, "}");
}

TEST(KeyVariables, ARuleIsTheOneThatItsExpandedKeyMakes) {
  const rules::Rule rule = rule_with_prefix("shop");
  EXPECT_EQ(rule.name, "shop:item:{id}");
  EXPECT_EQ(rule.definition, rule_with_prefix("", "shop:item:{id}").definition);
  EXPECT_NE(rule.definition, rule_with_prefix("blog").definition);
}

TEST(KeyVariables, ADollarSignCanStillComeBeforeAPlaceholder) {
  const ScopedVariable lower("id", "x");
  const ScopedVariable upper("ID", "x");
  const auto key_of = [](const std::string& text) { return config_of(text).rules.at(0).key; };
  EXPECT_THAT(key_of(config_with_key("price:${id}")).placeholders(), ElementsAre("id"));
  EXPECT_THAT(key_of(config_with_key("price:${ID}", "reads = ['select :ID']")).placeholders(), ElementsAre("ID"));
  EXPECT_EQ(key_of(config_with_key("price:${{ID}}")).parts().at(0).text, "price:${ID}");
  const rules::KeyTemplate spaced = key_of(config_with_key("price:${ ID }"));
  EXPECT_THAT(spaced.placeholders(), ElementsAre("ID"));
  EXPECT_EQ(rules::spell_key(spaced.parts(), spaced.placeholders()), "price:${ ID }");
}

TEST(KeyVariables, RefusesAValueThatCannotBeMeant) {
  EXPECT_THAT(config_refusal(config_with_key("${NO_SUCH_PREFIX}:{id}")),
              testing::StartsWith("f.toml:6: the environment variable NO_SUCH_PREFIX is not set."));
  const auto refusal = [](const std::string& value, const std::string& key) {
    return refusal_of([&] { rule_with_prefix(value, key); });
  };
  EXPECT_THAT(refusal("", "${KEY_PREFIX}{*}"), HasSubstr("KEY_PREFIX is empty"));
  EXPECT_THAT(refusal("", "${KEY_PREFIX}:{*}"), HasSubstr("KEY_PREFIX is empty"));
  EXPECT_THAT(refusal("", "${KEY_PREFIX}"), HasSubstr("KEY_PREFIX is empty"));
  EXPECT_THAT(refusal("shop\n", "${KEY_PREFIX}:{id}"), HasSubstr("line break"));
  EXPECT_THAT(refusal("freshet", "${KEY_PREFIX}:{id}"), HasSubstr("Freshet's own"));
  EXPECT_THAT(refusal("id", "item:{${KEY_PREFIX}}"), HasSubstr("not closed"));
}

}  // namespace
}  // namespace freshet::support
