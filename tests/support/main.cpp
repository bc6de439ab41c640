#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <span>
#include <string_view>

#include "support/labels.h"
#include "support/site.h"

namespace freshet::support {
namespace {

/// What the flags that GoogleTest leaves ask for.
struct TestChoice {
  Labels with;                                                ///< --label: a test must have all of these,
  Labels without;                                             ///< --without: and none of these,
  std::string under;                                          ///< --under: and be in this folder or file of tests/.
  Labels runs = parse_labels("asan,tsan,redis8,soak,quick");  ///< --runs: those that this program is in.

  explicit TestChoice(std::span<char*> flags) {
    for (const std::string flag : flags) {
      const std::string value = flag.substr(flag.find('=') + 1);
      if (flag.starts_with("--label=")) {
        with = parse_labels(value);
      } else if (flag.starts_with("--without=")) {
        without = parse_labels(value);
      } else if (flag.starts_with("--under=")) {
        under = value + "/";
      } else if (flag.starts_with("--runs=")) {
        runs = parse_labels(value);
      } else if (flag != "--help") {
        throw ConfigError(flag + " is none of --label=, --without=, --under= and GoogleTest's flags.");
      }
    }
  }

  bool takes(const LabelledTest& test) const {
    const auto has = [&test](Label label) { return test.labels.contains(label); };
    return std::ranges::all_of(with, has) && std::ranges::none_of(without, has) &&
           (test.place.file + "/").starts_with(FRESHET_SOURCE_DIR "/tests/" + under);
  }
};

std::vector<LabelledTest> registered_tests() {
  std::vector<LabelledTest> tests;
  const testing::UnitTest& program = *testing::UnitTest::GetInstance();
  for (int index = 0; index < program.total_test_suite_count(); ++index) {
    const testing::TestSuite& suite = *program.GetTestSuite(index);
    const std::string suite_name = suite.name();
    for (int place = 0; place < suite.total_test_count(); ++place) {
      const testing::TestInfo& test = *suite.GetTestInfo(place);
      tests.push_back({.suite = suite_name.substr(suite_name.find('/') + 1),
                       .name = suite_name + "." + test.name(),
                       .place = {test.file(), test.line()},
                       .parameter = test.value_param() == nullptr ? "" : test.value_param()});
    }
  }
  return tests;
}

/// Takes the chosen tests' filter away once it has done its work, since GoogleTest would print all of it.
class FilterHider : public testing::EmptyTestEventListener {
  void OnTestProgramStart(const testing::UnitTest&) override { GTEST_FLAG_SET(filter, asked_); }

  std::string asked_ = GTEST_FLAG_GET(filter);
};

/// Adds each test that is not chosen to those that --gtest_filter leaves out.
void choose_tests(const TestChoice& choice) {
  // Brand::mysql is printed alike.
  declare(Scope::program, {}, {Label::on_mysql}, Engine::mysql);
  declare(Scope::program, {}, {Label::on_mysql}, Engine::mysql_with_gtids);
  std::vector<LabelledTest> tests = registered_tests();
  apply_labels(tests, labellings(), choice.runs);

  const auto is_taken = [&choice](const LabelledTest& test) { return choice.takes(test); };
  if (std::ranges::none_of(tests, is_taken)) throw ConfigError("these flags choose no test.");
  std::string filter = GTEST_FLAG_GET(filter);
  for (const LabelledTest& test : tests) {
    if (!is_taken(test)) filter += (filter.find('-') == std::string::npos ? "-" : ":") + test.name;
  }
  testing::UnitTest::GetInstance()->listeners().Append(new FilterHider);
  GTEST_FLAG_SET(filter, filter);
}

}  // namespace
}  // namespace freshet::support

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  try {
    freshet::support::choose_tests(freshet::support::TestChoice({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
  const int status = RUN_ALL_TESTS();

  // A test skips when something that it needs is missing, and CI must not pass for that reason.
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string_view(ci) == "true" && testing::UnitTest::GetInstance()->skipped_test_count() > 0) {
    std::cerr << "With CI=true no test may be skipped.\n";
    return EXIT_FAILURE;
  }
  return status;
}
