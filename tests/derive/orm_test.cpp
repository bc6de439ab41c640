#include <fmt/core.h>

#include "base/text.h"
#include "os/files.h"
#include "support/labels.h"
#include "support/site.h"
#include "support/workloads/verdicts.h"

namespace freshet::support {
namespace {

class OrmQueries : public BrandTest {
 protected:
  std::string verdicts_of(const std::string& orm) {
    Site site(GetParam());
    site.sql(
        "create table author (id int primary key, name varchar(50), email varchar(50));"
        "create table tag (id int primary key, name varchar(50));"
        "create table book (id int primary key, author_id int, title varchar(50), price int, published date);"
        "create table book_tags (id int primary key, book_id int, tag_id int);"
        "create table review (id int primary key, book_id int, stars int)");
    const std::string text = os::read_file(
        fmt::format(FRESHET_SOURCE_DIR "/tests/cases/orm/{}-{}.sql", orm, is_postgres() ? "postgres" : "mysql"));
    Keys queries;
    for (const std::string_view line : split(trim(text), '\n')) {
      if (!line.starts_with("--")) queries.emplace_back(line);
    }
    return verdicts_for(site.servers(), queries);
  }
};

// In both, the last but one searches with LIKE, and the last reads the clock.
LABEL_SUITE({tsan}, Brand::postgres);
TEST_P(OrmQueries, DjangosAreExact) {
  EXPECT_EQ(verdicts_of("django"), "eeeeeeeeeeeeeeeeeewu");
}

TEST_P(OrmQueries, DrizzlesAreExact) {
  // MariaDB has no LATERAL, which three of them need.
  EXPECT_EQ(verdicts_of("drizzle"), GetParam() == Brand::mariadb ? "eeeeeeeeeeeeee---ewu" : "eeeeeeeeeeeeeeeeeewu");
}

INSTANTIATE_TEST_SUITE_P(On, OrmQueries, kEveryBrand, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
