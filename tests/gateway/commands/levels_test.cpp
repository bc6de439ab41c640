#include "gateway/commands/levels.h"

#include <gmock/gmock.h>

#include "support/labels.h"

namespace freshet::gateway {
namespace {

LABEL_FILE({quick});

TEST(LevelWords, ARefusalNamesTheWordThatIsWrong) {
  const std::vector<std::pair<redis::Request, std::string>> refusals{
      {{"FRESHET.GET", "k", "within", "1s"}, R"(WITHIN takes milliseconds with no unit, such as 1000, and not "1s")"},
      {{"FRESHET.GET", "k", "within"}, "WITHIN takes milliseconds with no unit, such as 1000\r\n"},
      {{"FRESHET.GET", "k", "after", "noon", "x"}, R"(AFTER takes a reply to FRESHET.POSITION, and not "noon")"},
      {{"FRESHET.GET", "k", "within", "1", "s"}, R"("s" is not expected after the level)"},
      {{"FRESHET.MGET", "1", "k", "latest", "k2"}, R"("k2" is not expected after the level)"},
      {{"FRESHET.GET", "k", "soon", "1"}, R"("soon" is no level)"}};
  for (const auto& [request, refusal] : refusals)
    EXPECT_THAT(read_leveled(request).refusal, testing::StartsWith("-ERR " + refusal));
}

}  // namespace
}  // namespace freshet::gateway
