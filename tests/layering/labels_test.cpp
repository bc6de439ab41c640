#include "support/labels.h"

#include <gmock/gmock.h>

#include "support/refusal.h"

namespace freshet::support {
namespace {

LABEL_FILE({quick});

/// The names of the tests that `labelling` puts in the run under ThreadSanitizer.
std::string threaded_by(const Labelling& labelling, const Labels& runs = {Label::asan, Label::tsan}) {
  std::vector<LabelledTest> tests{
      {"One", "a", {"first.cpp", 10}, "MySql"},     {"One", "b", {"first.cpp", 10}, "(7, MySql)"},
      {"One", "c", {"first.cpp", 10}, "MySqlGtid"}, {"Two", "d", {"first.cpp", 20}, ""},
      {"One", "e", {"first.cpp", 30}, "MySql"},     {"Three", "f", {"second.cpp", 10}, ""}};
  apply_labels(tests, {labelling}, runs);
  std::string names;
  for (const LabelledTest& test : tests) names += test.labels.contains(Label::tsan) ? test.name : "";
  return names;
}

TEST(Labelling, FindsItsTestsByItsPlaceAndTheirParameter) {
  EXPECT_EQ(threaded_by({Scope::file, {"first.cpp", 25}, {Label::tsan}, ""}), "abcde");
  EXPECT_EQ(threaded_by({Scope::suite, {"first.cpp", 9}, {Label::tsan}, ""}), "abce");
  EXPECT_EQ(threaded_by({Scope::test, {"first.cpp", 9}, {Label::tsan}, ""}), "abc");
  EXPECT_EQ(threaded_by({Scope::test, {"first.cpp", 19}, {Label::tsan}, ""}), "d");
  EXPECT_EQ(threaded_by({Scope::test, {"first.cpp", 9}, {Label::tsan, Label::no_asan}, "MySql"}), "ab");
}

TEST(Labelling, LetsNoTestDropOutOfEveryRun) {
  using testing::StartsWith;
  const auto refusal = [](const Labelling& labelling) { return refusal_of([&] { threaded_by(labelling); }); };
  EXPECT_EQ(refusal({Scope::test, {"first.cpp", 31}, {Label::tsan}, ""}), "first.cpp:31: this label fits no test.");
  EXPECT_EQ(refusal({Scope::file, {"first.cpp", 1}, {Label::tsan}, "Oracle"}), "first.cpp:1: this label fits no test.");
  EXPECT_THAT(refusal({Scope::test, {"first.cpp", 19}, {Label::no_asan, Label::quick}, ""}),
              StartsWith("d is in no run."));
  EXPECT_THAT(refusal({Scope::test, {"first.cpp", 19}, {Label::redis8}, ""}),
              StartsWith("d has the label redis8, but its program is not in that run."));
  EXPECT_THAT(refusal_of([] { parse_labels("asan,fast"); }), StartsWith("there is no label \"fast\"."));
}

}  // namespace
}  // namespace freshet::support
