#include <fmt/core.h>

#include "support/labels.h"
#include "support/library.h"
#include "support/servers/certificate.h"
#include "support/site.h"

namespace freshet::support {
namespace {

LABEL_FILE({tsan});

/// A Redis with a second port, which takes TLS and asks for a client certificate.
struct TlsRedis {
  os::TempDirectory files;
  std::string server = make_certificate(files.path() / "server", "127.0.0.1");
  std::string client = make_certificate(files.path() / "client", "127.0.0.2");
  net::ReservedPort port;
  sandbox::RedisServer redis{
      {.arguments = {"--tls-port", std::to_string(port.number()), "--tls-cert-file", server + ".pem", "--tls-key-file",
                     server + ".key", "--tls-ca-cert-file", client + ".pem"}}};

  std::string url(const std::string& options, const std::string& login = {}) const {
    return fmt::format("rediss://{}127.0.0.1:{}?{}", login, port.number(), options);
  }

  std::string good_options() const {
    return fmt::format("tls_ca={0}.pem&tls_certificate={1}.pem&tls_key={1}.key", server, client);
  }
};

std::string problem_connecting(const std::string& url) {
  try {
    const redis::Connection connection(redis::Endpoint::parse(url), kPatience);
    return {};
  } catch (const ConnectionError& error) {
    return error.what();
  }
}

TEST(RedisTls, VerifiesTheServerAndSaysWhatIsMissing) {
  const TlsRedis tls;
  EXPECT_EQ(problem_connecting(tls.url(tls.good_options())), "");
  EXPECT_THAT(problem_connecting(tls.url("")), HasSubstr("its certificate is not accepted: self-signed"));
  EXPECT_THAT(problem_connecting(tls.url(tls.good_options() + "&tls_server_name=127.0.0.2")),
              HasSubstr("IP address mismatch"));
  EXPECT_THAT(problem_connecting(tls.url(tls.good_options() + "&tls_server_name=cache.example")),
              HasSubstr("hostname mismatch"));
  EXPECT_THAT(problem_connecting(tls.url("tls_ca=" + tls.server + ".pem")), HasSubstr("add tls_certificate"));
  EXPECT_THAT(problem_connecting(fmt::format("redis://127.0.0.1:{}", tls.port.number())), HasSubstr("TLS"));
}

TEST(RedisTls, CarriesTheFollowerTheLibraryAndTheGatewayAsAnAclUser) {
  TlsRedis tls;
  tls.redis.call({"ACL", "SETUSER", "app", "on", ">secret", "~item:*", "~freshet:*", "+@all", "-@dangerous", "+info"});
  Site site;
  site.servers().redis_url = tls.url(tls.good_options(), "app:secret@");
  site.serve(item_rule("item:{id}", kLoadName));
  const Cache cache(patient_options(site.servers().redis_url));
  RawClient client = site.client();
  EXPECT_EQ(client({"AUTH", "app", "secret"}), "OK");

  // Far more than a record, and than the sockets' buffers.
  const std::string large(8 << 20, 'x');
  EXPECT_TRUE(cache.get("item:1", returning(large)) == large);
  EXPECT_TRUE(cache.get("item:1", must_not_load) == large);
  EXPECT_TRUE(client({"GET", "item:1"}) == bulk(large));
  site.change("update item set name = 'new' where id = 1");
  EXPECT_EQ(client({"GET", "item:1"}), bulk("new"));

  // Writing to a server that has gone raises no SIGPIPE.
  tls.redis.kill();
  EXPECT_TRUE(cache.get("item:3", returning(large)) == large);
}

}  // namespace
}  // namespace freshet::support
