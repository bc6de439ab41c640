#pragma once

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

// A label puts tests in a run. It finds them by where it stands, so a test keeps it whatever it is called. Every test
// has `asan` unless it has `no_asan`.
//
//   LABEL_FILE({quick});                            Every test of this file.
//   LABEL_SUITE({tsan});                            The suite of the test below.
//   LABEL_TEST({tsan, no_asan}, Brand::postgres);   The test below, and only with this parameter.
//
// Of a parameter that is a tuple, give the last values.

#define LABEL_FILE(...) FRESHET_LABEL(file, __COUNTER__, __VA_ARGS__)
#define LABEL_SUITE(...) FRESHET_LABEL(suite, __COUNTER__, __VA_ARGS__)
#define LABEL_TEST(...) FRESHET_LABEL(test, __COUNTER__, __VA_ARGS__)

#define FRESHET_LABEL_NAME(number) freshet_label_##number
#define FRESHET_LABEL(scope, number, ...)                                                             \
  [[maybe_unused]] const bool FRESHET_LABEL_NAME(number) = [] {                                       \
    using enum ::freshet::support::Label;                                                             \
    ::freshet::support::declare(::freshet::support::Scope::scope, {__FILE__, __LINE__}, __VA_ARGS__); \
    return true;                                                                                      \
  }()

namespace freshet::support {

enum class Label {
  asan,      ///< The main run: AddressSanitizer, and the system's PostgreSQL and Redis.
  tsan,      ///< ThreadSanitizer, PostgreSQL 18 and Valkey: for what has threads, or depends on a server's version.
  redis8,    ///< For the commands that only Redis 8 has.
  soak,      ///< scripts/soak.
  quick,     ///< `scripts/test quick`: all that needs no server, and a few tests of each part on real ones.
  no_asan,   ///< Takes a test out of the main run. It must be in another of the first four.
  on_mysql,  ///< Given to each test whose parameter is MySQL, so that few processes have to start that slow server.
};
using Labels = std::set<Label>;

enum class Scope { program, file, suite, test };

struct SourceLine {
  std::string file;
  int line = 0;
};

struct Labelling {
  Scope scope = Scope::test;
  SourceLine place;
  Labels labels;
  std::string parameter;  ///< As GoogleTest prints it. Empty for any.
};

/// Those of this program.
std::vector<Labelling>& labellings();

template <class... Values>
void declare(Scope scope, const SourceLine& place, const Labels& labels, const Values&... values) {
  std::string parameter;
  ((parameter += (parameter.empty() ? "" : ", ") + testing::PrintToString(values)), ...);
  labellings().push_back({scope, place, labels, parameter});
}

struct LabelledTest {
  std::string suite;  ///< Without the name of its instantiation.
  std::string name;   ///< In full.
  SourceLine place;
  std::string parameter;
  Labels labels{Label::asan};
};

/// Gives `tests` their labels. Throws ConfigError if a labelling fits no test, or if a test would not be run: because
/// it has no run's label, or one of a run that is not among the `runs` that this program is in.
void apply_labels(std::vector<LabelledTest>& tests, const std::vector<Labelling>& declared, const Labels& runs);

/// Of names such as "asan,tsan". Throws ConfigError.
Labels parse_labels(const std::string& names);

}  // namespace freshet::support
