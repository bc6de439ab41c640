#include <fmt/core.h>
#include <gmock/gmock.h>

#include "mysql/made_up_objects.h"
#include "support/labels.h"

// What the reader of SQL does with texts that need no server to judge. See derivation_test.cpp for the rest.

namespace freshet::support {
namespace {

LABEL_FILE({quick});

using testing::HasSubstr;

const mysql::analysis::Syntax kOfMysql{mysql::Flavour::mysql, 80402};
const mysql::analysis::Syntax kOfMariadb{mysql::Flavour::mariadb, 101106};

std::string read_widths(std::string_view sql, const mysql::analysis::Syntax& syntax = kOfMysql) {
  return widths_of(MadeUpObjects().derive(sql, syntax));
}

std::string times(std::string_view text, int count) {
  std::string all;
  for (int done = 0; done < count; ++done) all += text;
  return all;
}

TEST(MysqlReader, ReadsTheCommentsThatItsServerRuns) {
  const auto with = [](std::string_view opening, const mysql::analysis::Syntax& syntax) {
    return read_widths(fmt::format("select 1 from a where id = :k {} or ax = 1 */", opening), syntax);
  };
  for (const std::string_view opening : {"/*!", "/*!50000", "/*!80402", "/*!080402"})
    EXPECT_EQ(with(opening, kOfMysql), "a:wide") << opening;
  for (const std::string_view opening : {"/*", "/*+", "/*M!", "/*!80403"})
    EXPECT_EQ(with(opening, kOfMysql), "a:row") << opening;
  for (const std::string_view opening : {"/*!", "/*M!", "/*M!50700", "/*!101106"})
    EXPECT_EQ(with(opening, kOfMariadb), "a:wide") << opening;
  for (const std::string_view opening : {"/*!50700", "/*!80000", "/*M!101107"})
    EXPECT_EQ(with(opening, kOfMariadb), "a:row") << opening;
  EXPECT_THAT(read_widths("select 1 /*!99999 , :k */ from a"), HasSubstr("a parameter inside"));
  EXPECT_THAT(read_widths("select 1 /*!99999 /* */ from b */ from a"), HasSubstr("a comment inside"));
}

TEST(MysqlReader, GoesByTheSqlMode) {
  const std::string pipes = "select 1 from a where id = :k and t = 'x' || 'y'";
  EXPECT_EQ(read_widths(pipes), "a:wide");
  EXPECT_EQ(read_widths(pipes, kOfMysql.under("STRICT_ALL_TABLES,PIPES_AS_CONCAT")), "a:row");
  const std::string quotes = R"(select 1 from a where "id" = :k)";
  EXPECT_EQ(read_widths(quotes), "a:wide");
  EXPECT_EQ(read_widths(quotes, kOfMysql.under("ANSI_QUOTES")), "a:row");
  EXPECT_NE(MadeUpObjects().derive(quotes, kOfMysql).meaning,
            MadeUpObjects().derive(quotes, kOfMysql.under("ANSI_QUOTES")).meaning);
  const mysql::analysis::Syntax oracle = kOfMariadb.under("ORACLE");
  EXPECT_EQ(read_widths("select 1 from a where id = :k and rownum < 2", oracle), "a:wide");
  EXPECT_THAT(read_widths("select s.nextval from a", oracle), HasSubstr("sequence"));
  EXPECT_THAT(read_widths("select sysdate from a", oracle), HasSubstr("SYSDATE"));
}

TEST(MysqlReader, EndsATokenWhereTheServerDoes) {
  for (const char* sql : {"select 1.0from a", "select 1e0from a", "select .5from`a`", "select 1--1 from a",
                          "select 1 # from b\nfrom a", "select 'x\\' from b' from a", "select 0x1f from shop . a"}) {
    EXPECT_EQ(read_widths(sql), "a:wide") << sql;
  }
  EXPECT_THAT(read_widths("select \\Nfrom a"), HasSubstr("backslash"));
}

TEST(MysqlReader, ConcludesNothingAcrossAnOperatorThatBindsLessTightly) {
  for (const char* condition : {"id = :k or ax = 1", "id = :k xor ax = 1", "not id = :k", "id = :k is false",
                                "id = :k = 0", "0 = id = :k", "ax between 1 and id = :k", "id = :k + 1", "!id = :k",
                                "id = :k and interval(ax, 1) or ax = 1", "id not in (:k)", "t = :k collate utf8mb4_bin",
                                "binary t = :k", "t in (:k, 0)", "case when id = :k then 0 else 1 end"}) {
    EXPECT_EQ(read_widths(std::string("select 1 from a where ") + condition), "a:wide") << condition;
  }
  EXPECT_EQ(read_widths("select 1 from a where ax between 1 and 2 and id = :k && not ax = 3"), "a:row");
}

TEST(MysqlReader, FindsEveryTableOfWhatItCannotParse) {
  for (const char* sql :
       {"select 1 from { oj a left join b on true }, c", "select 1 from ((a, b), (table c) x)",
        "select 1 from a join b on values(ax), c",
        "select 1 from a partition (p) use index for group by (i), b straight_join c",
        "select f(1) from a for system_time from 1 to 2, v", "(table a) union (table b) union (select 1 from .c)",
        "select extract(day from d) from a partition (p) join (select 1 from b) x on (1, 2) = (1, 2), c"}) {
    EXPECT_EQ(read_widths(sql), "a:wide b:wide c:wide") << sql;
  }
  EXPECT_EQ(read_widths("select b, c from a partition (p) order by b, c"), "a:wide");
}

TEST(MysqlReader, CountsWholeWhatIsTooDeepOrTooLarge) {
  EXPECT_EQ(read_widths("select 1 from a where " + times("(", 50) + "id = :k" + times(")", 50)), "a:row");
  EXPECT_EQ(read_widths("select 1 from a where " + times("(", 30'000) + "id = :k" + times(")", 30'000)), "a:wide");
  EXPECT_EQ(read_widths("select 1 from a" + times(" join b", 9000)), "a:wide b:wide");
  EXPECT_EQ(read_widths("select 1 from a where id = :k" + times(" union all select 1 union select 1", 1500)), "a:wide");
  EXPECT_EQ(read_widths("select 1 from a where id = :k and " + times("not ", 15'000) + "ax"), "a:row");
  EXPECT_EQ(read_widths("select 1 from w, a where a.id = :k"), "a:wide");

  MadeUpObjects objects;
  objects.add_view("v0", "select id from a where ax in (0" + times(", 1", 200) + ")");
  for (int level = 1; level <= 40; ++level)
    objects.add_view(fmt::format("v{}", level),
                     fmt::format("select id from v{0} union select id from v{0}", level - 1));
  EXPECT_EQ(widths_of(objects.derive("select 1 from v3 where id = :k", kOfMysql)), "a:row");
  EXPECT_EQ(widths_of(objects.derive("select 1 from v40 where id = :k", kOfMysql)), "a:wide");
}

TEST(MysqlReader, GivesAParameterTheShapeThatAllItsUsesAgreeOn) {
  const auto shape_in = [](std::string_view rest) {
    return MadeUpObjects().derive(fmt::format("select 1 from a {}", rest), kOfMysql).placeholders.at(0).shape;
  };
  for (const char* rest : {"limit 20 offset :k", "limit :k, 20", "partition (p) limit 1, :k", "where id > :k",
                           "where id > (:k - 1) * 20", "where ax between 1 + :k and :k + 9"}) {
    EXPECT_EQ(shape_in(rest), model::kIntegerShape) << rest;
  }
  for (const char* rest : {"where t > :k", "where id = :k or t like :k", "where id > :k * 1.5"})
    EXPECT_EQ(shape_in(rest), model::kAnything) << rest;
}

}  // namespace
}  // namespace freshet::support
