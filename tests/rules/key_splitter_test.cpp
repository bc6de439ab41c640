#include "rules/keys/key_splitter.h"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "base/text.h"
#include "model/schema.h"
#include "support/labels.h"
#include "support/property.h"

namespace freshet::rules {
namespace {

using testing::ElementsAre;

LABEL_FILE({quick});

/// {n} and {m} are integers, {e} is an enum, {at} is a time, and the others are text.
std::string shape_for_name(const std::string& name) {
  static const std::map<std::string, std::string> shapes{{"n", std::string(model::kIntegerShape)},
                                                         {"m", std::string(model::kIntegerShape)},
                                                         {"e", "x|x:1|1"},
                                                         {"at", "[0-9]{2}:[0-9]{2}"}};
  return shapes.contains(name) ? shapes.at(name) : std::string(model::kAnything);
}

KeySplitter splitter_for(const KeyTemplate& key) {
  std::vector<KeySplitter::Placeholder> placeholders;
  for (const std::string& name : key.placeholders()) placeholders.push_back({shape_for_name(name)});
  return {key, placeholders};
}

/// Each as "a|b".
std::vector<std::string> splits_of(std::string_view key_template, std::string_view key) {
  const Splits splits = splitter_for(KeyTemplate(key_template)).split(key);
  std::vector<std::string> shown;
  shown.reserve(splits.found.size());
  for (const Split& split : splits.found) shown.push_back(join({split.begin(), split.end()}, "|"));
  if (splits.gave_up) shown.emplace_back("gave up");
  return shown;
}

/// Adds the placeholders' values under every way at all to cut `rest`.
void try_every_cut(const KeyTemplate& key, std::size_t index, std::string_view rest,
                   const std::map<std::size_t, std::string>& values,
                   std::set<std::map<std::size_t, std::string>>& all) {
  using Kind = KeyTemplate::Part::Kind;
  if (index == key.parts().size()) {
    if (rest.empty()) all.insert(values);
    return;
  }
  const KeyTemplate::Part& part = key.parts()[index];
  for (std::size_t size = 0; size <= rest.size(); ++size) {
    const std::string text(rest.substr(0, size));
    std::map<std::size_t, std::string> more = values;
    if (part.kind == Kind::literal && text != part.text) continue;
    if (part.kind == Kind::placeholder) {
      const std::string& name = key.placeholders()[part.placeholder];
      if ((name == "n" || name == "m") && !model::has_integer_shape(text)) continue;
      if (name == "e" && text != "x" && text != "x:1" && text != "1") continue;
      if (more.try_emplace(part.placeholder, text).first->second != text) continue;
    }
    try_every_cut(key, index + 1, rest.substr(size), more, all);
  }
}

TEST(KeySplitter, FindsAsManySplitsAsTryingEveryCutDoes) {
  std::map<std::size_t, int> seen;
  support::check_property(
      [&] {
        const KeyTemplate key("k" +
                              support::pick_text({"{a}", "{b}", "{n}", "{m}", "{e}", "{*}", ":", ":", "-", "1"}, 5));
        const KeySplitter splitter = splitter_for(key);
        std::string text;
        for (const KeyTemplate::Part& part : key.parts())
          text += part.text.empty() ? support::pick_text({"1", "1", "1", "x", ":", "-"}, 3) : part.text;
        std::set<std::map<std::size_t, std::string>> all;
        try_every_cut(key, 0, text, {}, all);
        const std::size_t expected = std::min<std::size_t>(all.size(), 2);
        ++seen[expected];
        RC_ASSERT(splitter.split(text).found.size() == expected);
        RC_ASSERT(splitter.fits(text) == (expected > 0));
      },
      3000);
  for (const std::size_t count : {0U, 1U, 2U}) EXPECT_GT(seen[count], 50) << count;
}

TEST(KeySplitter, GivesTheSeparatorToTheMarkedHole) {
  EXPECT_THAT(splits_of("p:{a}:{b}", "p:w:H:I"), ElementsAre("w|H:I", "w:H|I"));
  EXPECT_THAT(splits_of("p:{a}:{b...}", "p:w:H:I"), ElementsAre("w|H:I"));
  EXPECT_THAT(splits_of("p:{a...}:{b}", "p:w:H:I"), ElementsAre("w:H|I"));
  EXPECT_THAT(splits_of("{a}/{b...}:{c}", "1:2/3/4:5:6/7"), ElementsAre("1:2|3/4:5|6/7"));
  EXPECT_THAT(splits_of("{a}:{*...}", "q:page:2"), ElementsAre("q|page:2"));
  EXPECT_THAT(splits_of("{a}::{b...}", "a:::b"), ElementsAre("a|:b"));
  EXPECT_THAT(splits_of("{a...}-{n}", "x--1"), ElementsAre("x-|1"));
  EXPECT_THAT(splits_of("{a}:{at}:{b...}", "x:10:11:12:y"), ElementsAre("x|10:11|12:y"));
}

TEST(KeySplitter, LetsAnotherHoleHoldTheSeparatorOnlyIfThatIsTheOneWay) {
  EXPECT_THAT(splits_of("{a}:{n}:{b...}", "x:y:1:z"), ElementsAre("x:y|1|z"));
  EXPECT_THAT(splits_of("{a}:{n}:{b...}", "x:y:1:z:2:w"), ElementsAre("x:y|1|z:2:w", "x:y:1:z|2|w"));
}

TEST(KeySplitter, NeedsNoSearchWhereAllButOneHoleAreIntegers) {
  for (const char* key : {"k", "k:{a}", "{n}:{m}", "{n}-{m}", "{n}:{a}:{m}", "{n}:{*}", "{n}:{*}:{*}"})
    EXPECT_TRUE(splitter_for(KeyTemplate(key)).is_plain()) << key;
}

TEST(KeySplitter, SplitsALongKeyOrGivesUpButNeverGuesses) {
  std::string words;
  for (int count = 0; count < 200'000; ++count) words += "w:";
  EXPECT_EQ(splits_of("{a}:{b}:{c}", words).size(), 2U);
  EXPECT_THAT(splits_of("{a}:{b...}", words), ElementsAre("w|" + words.substr(2)));
  EXPECT_THAT(splits_of("{a}:{n}", words + "1"), ElementsAre(words.substr(0, words.size() - 1) + "|1"));
  EXPECT_THAT(splits_of("{a}:{n}:{b}", words + "1:z"), ElementsAre("gave up"));
  EXPECT_THAT(splits_of("{a}:{n}:{b}", words), testing::IsEmpty());
  EXPECT_EQ(splits_of("{a}:{n}:{b}", words.substr(0, 400) + "1:z").size(), 1U);
}

}  // namespace
}  // namespace freshet::rules
