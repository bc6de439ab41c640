#include "postgres/client/pooler.h"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <unistd.h>

#include "os/files.h"
#include "sandbox/server_process.h"
#include "support/library.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

/// With one session, so that every client gets what the last one left in it.
class PgBouncer {
 public:
  PgBouncer(const sandbox::PostgresServer& postgres, const std::string& mode) {
    const auto command = [&](std::uint16_t port) {
      const std::filesystem::path file = server_.directory() / "pgbouncer.ini";
      os::write_file(file, fmt::format("[databases]\nshop = host=127.0.0.1 port={} user=app\n"
                                       "[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nso_reuseport = 1\n"
                                       "unix_socket_dir =\nauth_type = any\npool_mode = {}\n"
                                       "default_pool_size = {}\n",
                                       postgres.port(), port, mode, mode == "session" ? 8 : 1));
      Keys arguments{os::find_on_path("pgbouncer").value_or("/usr/sbin/pgbouncer"), file};
      if (geteuid() == 0) arguments.emplace_back("--user=nobody");
      return os::ProcessOptions{.arguments = arguments};
    };
    server_.start(command,
                  [](pid_t, std::string_view log) { return log.find("process up") != std::string_view::npos; });
  }

  std::string url() const { return fmt::format("postgres://app@127.0.0.1:{}/shop", server_.port()); }

 private:
  sandbox::ServerProcess server_{"PgBouncer"};
};

/// What another client of the pooler finds set in its session.
std::string settings_left_in(const PgBouncer& pooler) {
  const postgres::Handle client(PQconnectdb(pooler.url().c_str()), PQfinish);
  return postgres::Result(PQexec(client.get(),
                                 "select coalesce(string_agg(name, ' '), 'none') from pg_settings where source = "
                                 "'session' and name <> 'application_name'"))
      .text(0, 0);
}

const std::string kItemSku = "select sku from item where id = :id";

TEST(Pooler, IsRefusedBeforeAnythingIsSet) {
  Shop shop;
  const PgBouncer pooler(shop.postgres, "transaction");
  shop.source_url = pooler.url();
  shop.configure(kShopRules);
  for (const std::string command : {"check", "setup", "run", "sync", "status", "audit", "teardown"}) {
    const os::Finished finished = shop.freshet({command});
    EXPECT_EQ(finished.status, 2) << command;
    EXPECT_THAT(finished.err, HasSubstr("is a pooler")) << command;
  }
  EXPECT_THAT([&] { patient_database(pooler.url()).rows({}, kItemSku, {{"id", "1"}}); },
              testing::ThrowsMessage<Error>(HasSubstr("is a pooler")));
  EXPECT_EQ(settings_left_in(pooler), "none");

  // What the refusal prevents.
  const postgres::Connection vouched({.url = pooler.url() + "?pooler=session"});
  EXPECT_THAT(settings_left_in(pooler), HasSubstr("synchronous_commit"));
}

TEST(Pooler, InSessionModeServesTheLibraryIfTheUrlSaysSo) {
  Shop shop;
  const PgBouncer pooler(shop.postgres, "session");
  EXPECT_THAT(patient_database(pooler.url() + "?pooler=session&sslmode=disable").rows({}, kItemSku, {{"id", "1"}}),
              ElementsAre(ElementsAre(shop.value("select sku from item where id = 1"))));
  EXPECT_EQ(settings_left_in(pooler), "none");
}

TEST(Pooler, ItsOptionIsReadOnlyAmongTheOptions) {
  EXPECT_EQ(postgres::take_pooler_option("postgres://h/d?a=1&pooler=session&b=2").url, "postgres://h/d?a=1&b=2");
  EXPECT_FALSE(postgres::take_pooler_option("postgres://u:?pooler=session&@h/d").session_pooler);
  EXPECT_THROW(postgres::check_url("postgres://h/d?pooler=transaction"), ConfigError);
}

}  // namespace
}  // namespace freshet::support
