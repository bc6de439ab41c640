#include "support/labels.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/error.h"
#include "base/text.h"

namespace freshet::support {
namespace {

const std::vector<std::string> kLabelNames{"asan", "tsan", "redis8", "soak", "quick", "no_asan", "on_mysql"};

bool has_parameter(const LabelledTest& test, const std::string& parameter) {
  return parameter.empty() || test.parameter == parameter || test.parameter.ends_with(", " + parameter + ")");
}

const LabelledTest* test_below(const std::vector<LabelledTest>& tests, const SourceLine& place) {
  const LabelledTest* nearest = nullptr;
  for (const LabelledTest& test : tests) {
    if (test.place.file != place.file || test.place.line <= place.line) continue;
    if (nearest == nullptr || test.place.line < nearest->place.line) nearest = &test;
  }
  return nearest;
}

bool is_in_scope(const LabelledTest& test, const Labelling& labelling, const LabelledTest* below) {
  if (labelling.scope == Scope::program) return true;
  if (test.place.file != labelling.place.file) return false;
  if (labelling.scope == Scope::file) return true;
  if (below == nullptr) return false;
  return labelling.scope == Scope::suite ? test.suite == below->suite : test.place.line == below->place.line;
}

void require_a_run(const LabelledTest& test, const Labels& runs) {
  using enum Label;
  const auto has = [&test](Label label) { return test.labels.contains(label); };
  if (std::ranges::none_of(std::array{asan, tsan, redis8, soak}, has)) {
    throw ConfigError(fmt::format("{} is in no run. Label it tsan, or take no_asan away.", test.name));
  }
  for (const Label run : {asan, tsan, redis8, soak, quick}) {
    if (!has(run) || runs.contains(run)) continue;
    throw ConfigError(fmt::format("{} has the label {}, but its program is not in that run. See tests/CMakeLists.txt.",
                                  test.name, kLabelNames.at(static_cast<std::size_t>(run))));
  }
}

}  // namespace

std::vector<Labelling>& labellings() {
  static std::vector<Labelling> declared;
  return declared;
}

void apply_labels(std::vector<LabelledTest>& tests, const std::vector<Labelling>& declared, const Labels& runs) {
  for (const Labelling& labelling : declared) {
    const LabelledTest* below = test_below(tests, labelling.place);
    bool fits = labelling.scope == Scope::program;
    for (LabelledTest& test : tests) {
      if (!is_in_scope(test, labelling, below) || !has_parameter(test, labelling.parameter)) continue;
      test.labels.insert(labelling.labels.begin(), labelling.labels.end());
      fits = true;
    }
    if (!fits)
      throw ConfigError(fmt::format("{}:{}: this label fits no test.", labelling.place.file, labelling.place.line));
  }
  for (LabelledTest& test : tests) {
    if (test.labels.contains(Label::no_asan)) test.labels.erase(Label::asan);
    require_a_run(test, runs);
  }
}

Labels parse_labels(const std::string& names) {
  Labels labels;
  std::istringstream list(names);
  for (std::string name; std::getline(list, name, ',');) {
    const auto known = std::ranges::find(kLabelNames, name);
    if (known == kLabelNames.end()) {
      throw ConfigError(fmt::format("there is no label \"{}\". There are {}.", name, join(kLabelNames, ", ")));
    }
    labels.insert(static_cast<Label>(known - kLabelNames.begin()));
  }
  return labels;
}

}  // namespace freshet::support
