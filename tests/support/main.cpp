#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>
#include <string_view>

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();

  // A test skips when something that it needs is missing, and CI must not pass for that reason.
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string_view(ci) == "true" && testing::UnitTest::GetInstance()->skipped_test_count() > 0) {
    std::cerr << "With CI=true no test may be skipped.\n";
    return EXIT_FAILURE;
  }
  return status;
}
