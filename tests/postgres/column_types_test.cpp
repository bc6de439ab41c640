#include <fmt/core.h>

#include "postgres/client/syntax.h"
#include "support/labels.h"
#include "support/shop.h"

namespace freshet::support {
namespace {

LABEL_FILE({tsan});

struct TypeSample {
  std::string type;
  Keys values;
  bool typed = true;  ///< Its placeholder does not match just anything.
};

const std::vector<TypeSample> kTypeSamples{
    {"boolean", {"yes", "no"}},
    {"smallint", {"-32768", "0", "007"}},
    {"integer", {"2147483647", "-1"}},
    {"bigint", {"-9223372036854775808"}},
    {"oid", {"4294967295"}},
    {"numeric", {"1.50", "-0.000001", "1e30", "NaN", "-Infinity"}},
    {"numeric(6, 2)", {"3", "-0.5"}},
    {"real", {"0.1", "1e-40", "-0", "Infinity", "3.4e38"}},
    {"double precision", {"0.30000000000000004", "1e300", "NaN", "123456789012345678"}},
    {"date", {"2024-02-29", "0044-03-15 BC", "infinity", "12345-01-01"}},
    {"time", {"24:00", "01:02:03.000004"}},
    {"timetz", {"01:02+05:30", "23:00-08", "01:00+01:02:03"}},
    {"timestamp", {"2024-02-29 01:02:03.5", "0001-01-01 BC", "-infinity"}},
    {"timestamptz", {"2024-02-29 01:02:03+07", "0044-03-15 12:00+00 BC", "1800-01-01 00:00 Europe/Paris"}},
    {"interval",
     {"0", "1 year 2 mons -3 days 04:05:06.7", "-1 day +1 hour", "1000 hours", "-1 year 1 day", "-0.5 seconds"}},
    {"uuid", {"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"}},
    {"bytea", {"", "\\x00ff"}},
    {"inet", {"10.0.0.1", "10.0.0.1/8", "::1", "::ffff:1.2.3.4", "2001:db8::/32", "1:2:3:4:5:6:7:8"}},
    {"cidr", {"10/8", "::/0"}},
    {"macaddr", {"08-00-2B-01-02-03"}},
    {"macaddr8", {"08:00:2b:01:02:03:04:05"}},
    {"bit(3)", {"101"}},
    {"varbit", {"", "0011"}},
    {"pg_lsn", {"16/b374d848"}},
    {"mood", {"so-so (a|b)", "", "fröhlich"}},
    {"positive", {"5"}},
    {"int[]", {"{}", "{1,NULL}", "[0:1]={1,2}", "{{1},{2}}"}},
    {"text[]", {"{\"a b\",\"\\\"\"}"}},
    {"text", {"", "a\nb\r\n", "*?[x]\\", "{id}", "日本語 🍵", "'; drop table t; --", " ", "NULL", "\"", "a,b"}, false},
    {"varchar(5)", {"ab  "}, false},
    {"char(4)", {"ab"}, false},
    {"\"char\"", {"x"}, false},
    {"name", {"some name"}, false},
    {"money", {"1234.5"}, false},
    {"json", {"{\"a\":  1}"}, false},
    {"jsonb", {"{\"b\":1,\"a\":[2]}"}, false},
    {"point", {"(1.5,2)"}, false},
    {"tsvector", {"b a"}, false},
    {"int4range", {"[1,5]", "empty"}, false},
    {"tstzmultirange", {"{[2024-01-01 00:00+07,)}"}, false},
    {"pair", {"(1,\"x y\")"}, false},
};

// Far from what Freshet pins, for every session that does not.
const Keys kOddDisplay{"timezone=Asia/Kathmandu", "datestyle=SQL, DMY",    "intervalstyle=sql_standard",
                       "bytea_output=escape",     "extra_float_digits=-3", "client_encoding=LATIN1"};

TEST(ColumnTypes, EachIsSpelledAsSelectPrintsItAndSweptByItsShape) {
  Deployment deployment({.postgres = {.settings = kOddDisplay}});
  deployment.sql(
      "create type mood as enum ('so-so (a|b)', '', 'fröhlich'); create type pair as (n int, s text);"
      "create domain whole as int; create domain positive as whole check (value > 0)");
  std::string rules;
  std::string update;
  std::string truncate;
  Keys exact;
  Keys lookalikes;
  for (std::size_t index = 0; index < kTypeSamples.size(); ++index) {
    const auto& [type, values, typed] = kTypeSamples[index];
    const std::string table = fmt::format("t{}", index);
    deployment.sql(fmt::format("create table {} (v {}, n int)", table, type));
    for (const std::string& value : values) {
      const std::string printed =
          deployment.value(fmt::format("insert into {} values ({}) returning v", table, postgres::literal(value)));
      exact.push_back(fmt::format("{}:{}", table, printed));
      exact.push_back(fmt::format("via-{}:{}", table, printed));
      if (typed) lookalikes.push_back(fmt::format("{}:{}:lock", table, printed));
    }
    rules += rule(table + ":{v}", "'" + table + "'");
    rules += rule("via-" + table + ":{w}", "{ table = '" + table + "', via = 'select :v as w' }");
    update += fmt::format("update {} set n = 1;", table);
    truncate += fmt::format("truncate {};", table);
  }
  deployment.follow(rules);
  deployment.put(lookalikes);

  EXPECT_EQ(deployment.gone_after(update, exact), exact);
  EXPECT_THAT(deployment.follower().log(), Not(HasSubstr("sweeping")));
  EXPECT_EQ(deployment.gone_after(truncate, exact), exact);
  EXPECT_THAT(deployment.missing(lookalikes), IsEmpty());
}

TEST(ColumnTypes, KeysAreUtf8WhateverTheDatabaseStores) {
  Deployment deployment({.database_options = "encoding LATIN1 locale 'C' template template0"});
  deployment.sql("create table café (nom text primary key, n int); insert into café values ('crème', 1), ('thé', 1)");
  deployment.follow(rule("café:{nom}", "'café'"));
  EXPECT_THAT(deployment.gone_after("update café set n = 2 where nom = 'crème'", {"café:crème", "café:thé"}),
              ElementsAre("café:crème"));
}

TEST(ColumnTypes, BytesOfADatabaseWithNoEncodingPassAsTheyAre) {
  Deployment deployment({.database_options = "encoding SQL_ASCII locale 'C' template template0"});
  deployment.sql("create type odd as enum ('\xff'); create table word (w text primary key, o odd)");
  deployment.follow(rule("word:{w}", "'word'"));
  EXPECT_THAT(deployment.gone_after("insert into word values ('\xff\xfe')", {"word:\xff\xfe", "word:\xff"}),
              ElementsAre("word:\xff\xfe"));
}

TEST(ColumnTypes, ADefaultThatOldRowsDoNotStoreStillGivesTheirKey) {
  Shop shop;
  shop.sql("alter table item add shelf text default 'top'");
  shop.follow(rule("shelf:{shelf}", "'item'"));
  EXPECT_THAT(shop.gone_after("delete from item where id = 1", {"shelf:top", "shelf:low"}), ElementsAre("shelf:top"));
}

TEST(ColumnTypes, ALargeValueThatAnUpdateLeavesAloneCountsAsUnchanged) {
  Shop shop;
  shop.sql("alter table item alter sku set storage external; update item set sku = repeat('s', 9000) where id = 1");
  shop.follow(rule("sku:{sku}", "'item'") + rule("label:{id}", "{ table = 'item', columns = ['sku'] }"));
  const std::string large = "sku:" + std::string(9000, 's');
  EXPECT_THAT(shop.gone_after("update item set qty = 0 where id = 1", {large, "sku:b", "label:1"}), ElementsAre(large));
}

}  // namespace
}  // namespace freshet::support
