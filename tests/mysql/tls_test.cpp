#include <fmt/core.h>

#include "support/mysql_deployment.h"
#include "support/servers/certificate.h"

namespace freshet::support {
namespace {

class Tls : public EngineTest {
 protected:
  std::string make_certificate(const std::string& name, const std::string& address) const {
    return support::make_certificate(files_.path() / name, address);
  }

  static std::string refusal(const std::string& url) {
    try {
      const mysql::Connection connection({.url = url});
    } catch (const ConnectionError& error) {
      return error.what();
    }
    return {};
  }

 private:
  os::TempDirectory files_;
};

TEST_P(Tls, FollowsOnlyTheServerThatTheCertificateNames) {
  const std::string server = make_certificate("server", "127.0.0.1");
  const std::string stranger = make_certificate("stranger", "192.0.2.1");
  MysqlDeployment shop(
      GetParam(), {.arguments = Keys{kTlsOnMysql[0], "--ssl-cert=" + server + ".pem", "--ssl-key=" + server + ".key",
                                     "--ssl-ca=" + stranger + ".pem"}});
  const std::string url = shop.source_url;
  shop.sql("alter user app require x509");
  const std::string client = fmt::format("ssl-cert={0}.pem&ssl-key={0}.key", stranger);
  EXPECT_THAT(refusal(url), HasSubstr("Access denied"));
  EXPECT_THAT(refusal(fmt::format("{}?{}&ssl-ca={}.pem", url, client, stranger)), HasSubstr("certificate"));
  EXPECT_THAT(refusal(fmt::format("{}?{}&ssl-mode=VERIFY_IDENTITY", url, client)), HasSubstr("certificate"));
  shop.source_url = fmt::format("{}?{}&ssl-mode=verify_identity&ssl-ca={}.pem", url, client, server);
  shop.follow_shop();
  expect_exact_following(shop);
  shop.stop();

  // The authority is right, and the name is not.
  std::filesystem::copy(stranger + ".pem", server + ".pem", std::filesystem::copy_options::overwrite_existing);
  std::filesystem::copy(stranger + ".key", server + ".key", std::filesystem::copy_options::overwrite_existing);
  shop.sql(is_mariadb() ? "flush ssl" : "alter instance reload tls");
  EXPECT_THAT(refusal(shop.source_url), HasSubstr("certificate"));
  EXPECT_EQ(refusal(fmt::format("{}?{}&ssl-mode=required", url, client)), "");
}

TEST_P(Tls, AServerWithoutItIsRefusedOnlyIfTheUrlAsksForIt) {
  MysqlDeployment shop(GetParam());
  // MySQL's caching_sha2_password then takes the whole exchange with the server's RSA key.
  EXPECT_EQ(shop.value("select plugin from mysql.user where user = 'app'"),
            is_mariadb() ? "mysql_native_password" : "caching_sha2_password");
  EXPECT_EQ(refusal(shop.source_url), "");
  EXPECT_THAT(refusal(shop.source_url + "?ssl-mode=required"), HasSubstr("TLS"));
  EXPECT_THAT(refusal(shop.source_url + "?ssl-mode=verify_identity"), HasSubstr("TLS"));
  EXPECT_THAT(refusal(shop.server().url("shop", "app:hunter2")),
              AllOf(HasSubstr("Access denied"), Not(HasSubstr("hunter2"))));
  EXPECT_EQ(
      refusal("mysql://app:open-sesame@localhost/shop?socket=" + (shop.server().data_directory() / "socket").string()),
      "");
}

INSTANTIATE_TEST_SUITE_P(On, Tls, kBothServers, testing::PrintToStringParamName());

}  // namespace
}  // namespace freshet::support
