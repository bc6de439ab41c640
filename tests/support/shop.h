#pragma once

#include <gmock/gmock.h>

#include "support/deployment.h"

namespace freshet::support {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline const std::string kShopTables =
    "create table item (id int primary key, sku text not null, qty int);"
    "insert into item values (1, 'a', 10), (2, 'b', 20), (9, 'z', 90);"
    "create table other (id int primary key, qty int); insert into other values (1, 10);";

inline const std::string kShopRules = rule("item:{id}", "'item'") + rule("other:{id}", "'other'");

/// "item:1:lock" and "session:1" match no rule.
inline const Keys kShopKeys{"item:1", "item:2", "item:9", "other:1", "item:1:lock", "session:1"};

/// A deployment that has the shop's tables.
class Shop : public Deployment {
 public:
  explicit Shop(const DeploymentOptions& options = {}) : Deployment(options) { sql(kShopTables); }

  /// Fails the test unless a change to one row drops that row's key, and no other.
  void expect_exact_following() {
    sync();
    EXPECT_THAT(gone_after("update item set qty = qty where id = 2", kShopKeys), ElementsAre("item:2"));
  }

  std::string identity_of(const std::string& table) {
    return value("select relreplident from pg_class where oid = '" + table + "'::regclass");
  }

  bool has_virtual_columns() { return value("select current_setting('server_version_num')::int >= 180000") == "t"; }
};

}  // namespace freshet::support
