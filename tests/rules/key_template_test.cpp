#include "rules/keys/key_template.h"

#include <gmock/gmock.h>

#include "support/labels.h"
#include "support/property.h"
#include "support/refusal.h"

namespace freshet::rules {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

LABEL_FILE({quick});

/// Each part as its literal text, "#index" or "(any)".
std::vector<std::string> key_parts(std::string_view text) {
  const KeyTemplate key(text);
  std::vector<std::string> shown;
  for (const KeyTemplate::Part& part : key.parts()) {
    using enum KeyTemplate::Part::Kind;
    shown.push_back(part.kind == literal    ? part.text
                    : part.kind == wildcard ? "(any)"
                                            : "#" + std::to_string(part.placeholder));
  }
  return shown;
}

std::string key_refusal(const std::string& text) {
  return support::refusal_of([&] { return KeyTemplate(text); });
}

std::string key_written_back(const KeyTemplate& key) {
  std::string text;
  for (const KeyTemplate::Part& part : key.parts()) {
    const std::string end = part.holds_separator ? "...}" : "}";
    if (part.kind == KeyTemplate::Part::Kind::wildcard) text += "{*" + end;
    if (part.kind == KeyTemplate::Part::Kind::placeholder) text += "{" + key.placeholders().at(part.placeholder) + end;
    for (const char letter : part.text) text.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  }
  return text;
}

TEST(KeyTemplate, SplitsIntoLiteralsPlaceholdersAndWildcards) {
  EXPECT_THAT(key_parts("category:{id}:page:{*}"), ElementsAre("category:", "#0", ":page:", "(any)"));
  EXPECT_TRUE(KeyTemplate("search:{*}").has_wildcard());
  EXPECT_FALSE(KeyTemplate("search:*:{id}").has_wildcard());
}

TEST(KeyTemplate, NamesEachPlaceholderOnceInOrderOfFirstUse) {
  EXPECT_THAT(KeyTemplate("{b}:{a}:{b}").placeholders(), ElementsAre("b", "a"));
  EXPECT_THAT(key_parts("{b}{a}{b}"), ElementsAre("#0", "#1", "#0"));
}

TEST(KeyTemplate, ReadsDoubledBracesAsLiteralOnes) {
  EXPECT_THAT(key_parts("{{user}}:{id}"), ElementsAre("{user}:", "#0"));
  EXPECT_THAT(key_parts("cart:{{{id}}}:items"), ElementsAre("cart:{", "#0", "}:items"));
}

TEST(KeyTemplate, DropsSpacesAroundANameButNotFromLiteralText) {
  EXPECT_THAT(KeyTemplate("{ Order Id }").placeholders(), ElementsAre("Order Id"));
  EXPECT_THAT(key_parts(" a*[?]\\:{ * } "), ElementsAre(" a*[?]\\:", "(any)", " "));
}

TEST(KeyTemplate, MarksOneHoleAsTheOneThatHoldsTheSeparator) {
  EXPECT_EQ(key_written_back(KeyTemplate("{a}:{ b ... }")), "{a}:{b...}");
  EXPECT_THAT(KeyTemplate("{a}:{b...}").placeholders(), ElementsAre("a", "b"));
  EXPECT_TRUE(KeyTemplate("{a}:{*...}").has_wildcard());
  EXPECT_THAT(key_refusal("{a...}:{b...}"), HasSubstr("only one placeholder"));
  EXPECT_THAT(key_refusal("{...}"), HasSubstr("empty {}"));
}

TEST(KeyTemplate, SaysWhatIsWrongWithABadOne) {
  EXPECT_THAT(key_refusal(""), HasSubstr("is empty"));
  EXPECT_THAT(key_refusal("item:{id"), HasSubstr("not closed"));
  EXPECT_THAT(key_refusal("item:{a{b}}"), HasSubstr("not closed"));
  EXPECT_THAT(key_refusal("item:id}"), HasSubstr("closes nothing"));
  EXPECT_THAT(key_refusal("item:{id}}"), HasSubstr("closes nothing"));
  EXPECT_THAT(key_refusal("item:{ }"), HasSubstr("empty {}"));
  EXPECT_THAT(key_refusal("freshet:{id}"), HasSubstr("Freshet's own"));
}

TEST(KeyTemplate, RefusesOnlyWhatIsOverItsLimits) {
  EXPECT_EQ(key_refusal(std::string(KeyTemplate::kMaxBytes, 'k')), support::kAccepted);
  EXPECT_THAT(key_refusal(std::string(KeyTemplate::kMaxBytes + 1, 'k')), HasSubstr("over 4096 bytes"));
  std::string holes;
  for (std::size_t i = 0; i < KeyTemplate::kMaxHoles; ++i) holes += "{a}:";
  EXPECT_EQ(key_refusal(holes), support::kAccepted);
  EXPECT_THAT(key_refusal(holes + "{*}"), HasSubstr("over 32 placeholders"));
}

TEST(KeyTemplate, RefusesAnyTextOrWritesItBackUnchanged) {
  int accepted = 0;
  support::check_property(
      [&] {
        const std::string text =
            support::pick_text({"{", "}", "{{", "}}", "{a}", "{b}", "{*}", "*", "k:", "\xff", {'\0'}}, 8);
        if (key_refusal(text) != support::kAccepted) return;
        ++accepted;
        RC_ASSERT(key_written_back(KeyTemplate(text)) == text);
      },
      1000);
  EXPECT_GT(accepted, 200);
}

TEST(KeyTemplate, RefusesACorruptTextOrKeepsItsMeaningWhenWrittenBack) {
  support::check_property([] {
    const std::string text = support::pick_corruption("cart:{{{ user id }}}:{shop}:page:{*}");
    if (key_refusal(text) != support::kAccepted) return;
    const std::string again = key_written_back(KeyTemplate(text));
    RC_ASSERT(key_parts(again) == key_parts(text));
    RC_ASSERT(KeyTemplate(again).placeholders() == KeyTemplate(text).placeholders());
  });
}

}  // namespace
}  // namespace freshet::rules
