#pragma once

#include <gmock/gmock.h>

#include "support/base_deployment.h"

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

/// Fails the test unless a change to one row drops that row's key, and no other.
inline void expect_exact_following(BaseDeployment& shop) {
  shop.sync_in_process();
  EXPECT_THAT(shop.gone_after("update item set qty = qty + 1 where id = 2", kShopKeys), ElementsAre("item:2"));
}

inline Keys numbered_keys(const std::string& prefix, int from, int to) {
  Keys keys;
  for (int number = from; number < to; ++number) keys.push_back(prefix + std::to_string(number));
  return keys;
}

}  // namespace freshet::support
