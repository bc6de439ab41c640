#include "model/key_pattern.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "model/guard.h"
#include "support/labels.h"
#include "support/property.h"

namespace freshet::model {
namespace {

using namespace std::string_literals;

LABEL_FILE({quick});

TEST(PatternSet, MatchesWholeKeysOnly) {
  const PatternSet patterns({{"item:", "\\d+"}, {"item:", "\\d+:name"}, {"page:", ".*"}, {"home", ""}});
  for (const std::string& key : {"item:1"s, "item:22:name"s, "page:"s, "page:\n\0\xff"s, "home"s}) {
    EXPECT_TRUE(patterns.matches(key)) << key;
  }
  for (const char* key : {"item:", "item:1:lock", "item:1\n", "xitem:1", "homes", "pag", ""}) {
    EXPECT_FALSE(patterns.matches(key)) << key;
  }
}

TEST(PatternSet, NeverMatchesFreshetsOwnKeys) {
  EXPECT_FALSE(PatternSet({KeyPattern{"", ".*"}}).matches("freshet:freshet:watermark"));
  EXPECT_FALSE(PatternSet().matches("item:1"));
}

TEST(PatternSet, EscapesItsGlob) {
  EXPECT_EQ(PatternSet({{"a*[?]\\:1", ""}, {"a*[?]\\:2", ""}}).glob(), R"(a\*\[\?\]\\:*)");
}

TEST(PatternSet, RefusesAnExpressionThatDoesNotCompile) {
  EXPECT_THROW(PatternSet({KeyPattern{"item:", "(?:"}}), FormatError);
}

TEST(PatternSet, TakesAnyBytesAsALiteral) {
  support::check_property([](const std::string& literal, const std::string& other) {
    KeyPattern pattern{"k"};
    pattern.append_expression("0|1");
    pattern.append_literal(literal);
    const PatternSet patterns({pattern});
    RC_ASSERT(patterns.matches("k0" + literal));
    RC_ASSERT(patterns.matches("k1" + other) == (other == literal));
  });
}

TEST(Guard, UsesTheSlotsOfRedisCluster) {
  EXPECT_EQ(key_slot("123456789"), 0x31c3);
  EXPECT_EQ(key_slot("x{123456789}{y}"), 0x31c3);
  EXPECT_NE(key_slot("x{}{123456789}"), 0x31c3);
}

TEST(Guard, SharesItsKeysSlotAndLeadsBackToIt) {
  support::check_property([] {
    const std::string key = support::pick_text({"{", "}", "a", "item:", "\0"s, "\xff"});
    RC_ASSERT(key_slot(guard_key(key)) == key_slot(key));
    RC_ASSERT(std::string(guarded_key(guard_key(key)).value_or("none")) == key);
    RC_ASSERT(!guarded_key(key));
  });
}

TEST(Guard, HasATagForEverySlot) {
  std::set<std::uint16_t> slots;
  for (int number = 0; slots.size() < 16'384; ++number) {
    const std::string key = std::to_string(number);
    if (slots.insert(key_slot(key)).second) {
      ASSERT_EQ(key_slot(guard_key(key)), key_slot(key)) << key;
    }
  }
}

}  // namespace
}  // namespace freshet::model
