#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "os/files.h"
#include "support/deployment.h"

namespace freshet::support {
namespace {

using testing::HasSubstr;

std::string output_of(const std::vector<std::string>& command) {
  const os::Finished finished = os::run_program({.arguments = command}, 5 * kPatience);
  if (finished.status != 0) throw Error(command.front() + " failed: " + finished.out + finished.err);
  return finished.out;
}

TEST(Package, TheExamplesBuildOutsideTheTreeAndRun) {
  const os::TempDirectory outside;
  const std::filesystem::path prefix = outside.path() / "prefix";
  const std::filesystem::path build = outside.path() / "build";
  output_of({FRESHET_CMAKE, "--install", FRESHET_BUILD_DIR, "--prefix", outside.path() / "staged"});
  std::filesystem::rename(outside.path() / "staged", prefix);
  std::filesystem::copy(FRESHET_SOURCE_DIR "/examples", outside.path() / "examples");
  // A sanitized library needs a sanitized program.
  output_of({FRESHET_CMAKE, "-G", "Ninja", "-S", outside.path() / "examples", "-B", build,
             "-DCMAKE_PREFIX_PATH=" + prefix.string(), std::string("-DCMAKE_CXX_COMPILER=") + FRESHET_CXX,
             std::string("-DCMAKE_CXX_FLAGS=") + FRESHET_CXX_FLAGS});
  output_of({FRESHET_CMAKE, "--build", build});
  EXPECT_THAT(output_of({prefix / "bin/freshet", "--version"}), HasSubstr("freshet"));
  EXPECT_THAT(output_of({"ldd", build / "slow_reader"}), testing::Not(HasSubstr("libpq")));

  Deployment shop;
  EXPECT_EQ(output_of({build / "slow_reader", shop.redis_url}),
            "delete-after: the price is 4.95, and readers get 4.50\n"
            "freshet: the price is 4.95, and readers get 4.95\n");

  shop.sql(os::read_file(FRESHET_SOURCE_DIR "/src/lab/demo/shop.sql"));
  shop.follow(rule("price:{id}", "'product'"));
  const std::vector<std::string> prices{build / "prices", shop.source_url, shop.redis_url, "2"};
  EXPECT_THAT(output_of(prices), HasSubstr("eventual: 3.90"));
  shop.sql("update product set price = 1 where id = 2");
  EXPECT_THAT(output_of(prices), testing::AllOf(HasSubstr("their write: 1.00"), HasSubstr("latest: 1.00")));
}

}  // namespace
}  // namespace freshet::support
