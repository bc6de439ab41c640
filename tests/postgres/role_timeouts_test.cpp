#include <fmt/core.h>

#include "support/labels.h"
#include "support/library.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

LABEL_FILE({tsan});

// The server's own list is used, so that a timeout which a later version adds fails this.
TEST(RoleTimeouts, NoneEndsASessionOfFreshets) {
  Shop shop;
  // tcp_user_timeout is for dead links, and only the stream, which can stay unread, must clear it.
  const std::string timeouts =
      "from pg_settings where name like '%\\_timeout' and context = 'user' and name <> 'tcp_user_timeout'";
  const auto names = shop.admin("select name " + timeouts).all();
  ASSERT_GE(names.size(), 5);
  for (const auto& name : names) shop.admin(fmt::format("alter role app set {} = 77777", *name[0]));

  for (const bool replication : {false, true}) {
    postgres::Connection session({.url = shop.source_url, .replication = replication});
    EXPECT_THAT(session.execute("select name " + timeouts + " and setting = '77777'").all(), IsEmpty());
  }
  // A load waits for locks as the application's own queries do.
  EXPECT_THAT(
      patient_database(shop.source_url).rows({}, "select name::text " + timeouts + " and setting = '77777'", {}),
      ElementsAre(ElementsAre("lock_timeout")));
}

}  // namespace
}  // namespace freshet::support
