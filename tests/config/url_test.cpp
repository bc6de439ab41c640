#include "config/url.h"

#include <gmock/gmock.h>

#include "mysql/client/url.h"
#include "redis/client/endpoint.h"
#include "support/environment.h"
#include "support/labels.h"
#include "support/property.h"
#include "support/refusal.h"

namespace freshet::config {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

LABEL_FILE({quick});

std::string source_url_refusal(const std::string& url) {
  return support::refusal_of([&] { check_source_url(expand_variables(url)); });
}

TEST(UrlVariables, AreEncodedOnlyInAUserOrPassword) {
  const support::ScopedVariable secret("TEST_SECRET", "a@b/c ${X}");
  const support::ScopedVariable hosts("TEST_HOSTS", "h1:5432,h2:5433");
  EXPECT_EQ(expand_variables("postgres://app:${TEST_SECRET}@${TEST_HOSTS}/shop"),
            "postgres://app:a%40b%2Fc%20%24%7BX%7D@h1:5432,h2:5433/shop");
  EXPECT_EQ(expand_variables("postgres:///shop?host=${TEST_HOSTS}&password=${TEST_SECRET}"),
            "postgres:///shop?host=h1:5432,h2:5433&password=a%40b%2Fc%20%24%7BX%7D");
}

TEST(UrlVariables, MayStandForTheWholeUrl) {
  const support::ScopedVariable url("TEST_URL", "postgres://app:a%40b@db/shop");
  EXPECT_EQ(expand_variables("${TEST_URL}"), "postgres://app:a%40b@db/shop");
  EXPECT_EQ(expand_variables("${TEST_URL}?sslmode=require"), "postgres://app:a%40b@db/shop?sslmode=require");
}

TEST(UrlVariables, NeedBraces) {
  EXPECT_EQ(expand_variables("postgres://app:$HOME@db"), "postgres://app:$HOME@db");
}

TEST(UrlVariables, CarryAnyPasswordIntact) {
  support::check_property([] {
    const std::string password =
        support::pick_text({"@", "/", ":", "?", "#", "%", "%40", "&", "=", "+", " ", "\n", "é", "a"});
    const support::ScopedVariable secret("TEST_SECRET", password);
    RC_ASSERT(redis::Endpoint::parse(expand_variables("redis://:${TEST_SECRET}@cache/1")).password == password);
    RC_ASSERT(source_url_refusal("postgres://app:${TEST_SECRET}@db?password=${TEST_SECRET}") == support::kAccepted);
  });
}

TEST(SourceUrl, MayTakeAnyFormThatLibpqReads) {
  for (const char* url :
       {"postgres://", "postgresql:///shop", "postgres://app:p?w@db:5432/shop",
        "postgres://h1:5432,h2,[::1]:5433/shop?target_session_attrs=read-write", "postgres://%2Frun%2Fpostgresql/shop",
        "postgres://:5433/shop?host=/run/postgresql&user=a@b"}) {
    EXPECT_EQ(source_url_refusal(url), support::kAccepted) << url;
  }
}

TEST(SourceUrl, OfMysqlMayListHosts) {
  std::vector<std::string> found;
  for (const mysql::Url& url : mysql::Url::parse("mysql://app:a,b@one:3307,two,[::1]:3308/shop?ssl-ca=c,d")) {
    found.push_back(url.address() + " " + url.password + " " + url.ca_file);
  }
  EXPECT_THAT(found, testing::ElementsAre("one:3307/shop a,b c,d", "two:3306/shop a,b c,d", "::1:3308/shop a,b c,d"));
}

TEST(SourceUrl, IsRefusedWithoutBeingRepeated) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"mysql://app:hunter2@db", "has no database"},
      {"mariadb://:hunter2@db/shop", "has no user"},
      {"mysql://app:hunter2@/shop", "has no host"},
      {"mysql://app:hunter2@db:70000/shop", "a port that"},
      {"mysql://app:hunter2@one,two:70000/shop", "a port that"},
      {"mysql://app:hunter2@one,/shop", "has no host"},
      {"mysql://app:hunter2@one,two/shop?socket=/run/mysql", "several hosts and a socket"},
      {"mysql://app:a@hunter2@db/shop", "is malformed"},
      {"mysql://app:1/hunter2@db/shop", "is malformed"},
      {"mysql://app:1?hunter2@db/shop", "unknown option"},
      {"mysql://app:hunter2%00@db/shop", "is malformed"},
      {"mysql://app:hunter2@db/shop?ssl-mode=verify_ca", "ssl-mode is unknown"},
      {"mysql://app:hunter2@db/shop?ssl-mode=required&ssl-ca=ca.pem", "would not use"},
      {"host=db password=hunter2", "does not begin with postgres://"},
      {"postgres://app:a@hunter2@db/shop", "stray @"},
      {"postgres://app:hunter2/a@db/shop", "stray @"},
      {"postgres://app:hunter2%@db/shop", "no valid escape"},
      {"postgres://app:hunter2%00@db/shop", "no valid escape"},
      {"postgres://app:hunter2\n@db/shop", "control character"},
      {"postgres://app:hunter2/shop", "a port that"},
      {"postgres://db/shop?password=a&hunter2", "not name=value"},
      {"postgres://app:${hunter2@db/shop", "begins no variable"},
      {"postgres://app:${hunter2!}@db/shop", "begins no variable"},
      {"postgres://app:hunter2@${TEST_UNSET}/shop", "TEST_UNSET is not set"},
  };
  for (const auto& [url, problem] : cases) {
    EXPECT_THAT(source_url_refusal(url), AllOf(HasSubstr(problem), Not(HasSubstr("hunter2")))) << url;
  }
}

TEST(PasswordVariable, ReplacesEachLiteralPassword) {
  EXPECT_EQ(with_password_variable("postgres://app:a:b@c@h1,h2/shop", "PW"), "postgres://app:${PW}@h1,h2/shop");
  EXPECT_EQ(with_password_variable("redis://:secret@cache/0", "PW"), "redis://:${PW}@cache/0");
  EXPECT_EQ(with_password_variable("postgres://app:a${B}@db/?password=c&port=1", "PW"),
            "postgres://app:${PW}@db/?password=${PW}&port=1");
}

TEST(PasswordVariable, LeavesAUrlWithNoLiteralPasswordAlone) {
  for (const char* url : {"", "${URL}", "postgres://app@db:5432/shop", "postgres://app:@db", "postgres://app:${OWN}@db",
                          "postgres://db:5432/shop?user=a@b&password=${OWN}"}) {
    EXPECT_EQ(with_password_variable(url, "PW"), url);
  }
}

}  // namespace
}  // namespace freshet::config
