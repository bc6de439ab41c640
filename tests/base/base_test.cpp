#include <gmock/gmock.h>

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "support/labels.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;

LABEL_FILE({quick});

TEST(DurationText, ReadsEachUnit) {
  EXPECT_EQ(parse_duration("500ms"), 500ms);
  EXPECT_EQ(parse_duration(" 1.5 s "), 1500ms);
  EXPECT_EQ(parse_duration("10m"), 10min);
  EXPECT_EQ(parse_duration("2h"), 2h);
  EXPECT_EQ(parse_duration("1d"), 24h);
  EXPECT_EQ(parse_duration("0s"), 0ms);
}

TEST(DurationText, NeverRoundsToOff) {
  EXPECT_EQ(parse_duration("0.1ms"), 1ms);
}

TEST(DurationText, RefusesWhatIsNotADuration) {
  for (const char* text : {"", "10", "s", "-1s", "nans", "infs", "1e3s", "5 seconds", "99999d"}) {
    EXPECT_THROW(parse_duration(text), ConfigError) << text;
  }
}

TEST(Text, QuotedKeepsHostileBytesOnOneLine) {
  EXPECT_EQ(quoted(std::string_view("a\n\"\0\xff\x1b", 6)), R"("a\n\"\x00\xff\x1b")");
  EXPECT_EQ(one_line("a\r\nb"), R"(a\x0d\nb)");
}

TEST(Text, SuggestsOnlyCloseSpellings) {
  EXPECT_EQ(did_you_mean("colums", {"table", "columns"}), R"( Did you mean "columns"?)");
  EXPECT_EQ(did_you_mean("zzzzzz", {"table", "columns"}), "");
}

TEST(Text, SplitKeepsEmptyPieces) {
  EXPECT_THAT(split("a,,b,", ','), testing::ElementsAre("a", "", "b", ""));
  EXPECT_THAT(split("", ','), testing::IsEmpty());
}

TEST(Text, DigestIsTheStartOfSha256) {
  EXPECT_EQ(digest("abc"), "ba7816bf8f01cfea");
}

}  // namespace
}  // namespace freshet
