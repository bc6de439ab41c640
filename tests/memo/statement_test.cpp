#include "memo/sql/statement.h"

#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "memo/entry.h"
#include "memo/sql/expansion.h"
#include "memo/untracked.h"
#include "model/manifest.h"
#include "support/labels.h"

namespace freshet::memo {
namespace {

LABEL_FILE({quick});

using Texts = std::vector<std::string>;

constexpr Syntax kPostgresSyntax{db::Dialect::postgres};
constexpr Syntax kMysqlSyntax{db::Dialect::mysql};

/// Its SQL without spaces, and then the values of its anchors; or why it has none.
std::string shape_of(std::string_view sql, const Texts& parameters = {}, const Syntax& syntax = kPostgresSyntax) try {
  const Statement statement(sql, parameters, syntax);
  std::string text = statement.sql(statement.anchorable());
  std::erase(text, ' ');
  for (const Argument& argument : statement.arguments()) text += " " + join(argument.values, "+");
  return text;
} catch (const Untracked& why) {
  return why.what();
}

TEST(StatementTest, TakesLiteralsAndParametersAlike) {
  EXPECT_EQ(shape_of("select a from t where b = 5 and 'it''s' = c;"), "selectafromtwhereb=:p0and:p1=c 5 it's");
  EXPECT_EQ(shape_of("select a from t where b = $2 and $1 = c", {"x", "-5"}), "selectafromtwhereb=:p0and:p1=c -5 x");
  EXPECT_EQ(shape_of("select a /* 1 */ from t where b=-5 and c = ($1::uuid) -- 2", {"x"}),
            "selectafromtwhereb=:p0andc=(:p1::uuid) -5 x");
  EXPECT_EQ(shape_of("select a where b = date '2020-01-01'"), "selectawhereb=:p0::date 2020-01-01");
  EXPECT_EQ(shape_of("select a from t where b = ? and c = \"x\"", {"5"}, kMysqlSyntax),
            "selectafromtwhereb=:p0andc=:p1 5 x");
}

TEST(StatementTest, MakesOneShapeOfListsOfAnyLength) {
  for (const char* list :
       {"in (1, 2, 3)", "IN (1,$1,null,3)", "= any(array[1, 2, 3])", "= ANY($2)", "= any('{1,NULL,2,3}')"})
    EXPECT_EQ(shape_of(std::string("select a from t where b ") + list, {"2", "{1,\"2\",3}"}),
              "selectafromtwherebin(:p0) 1+2+3")
        << list;
  EXPECT_EQ(shape_of("select a where b = any($1::text[])", {R"({"a,\"b",c})"}), R"(selectawherebin(:p0::text) a,"b+c)");
  EXPECT_EQ(shape_of("select a where b not in (1, 2, 3)"), "selectawherebnotin(null::int4)");
  EXPECT_EQ(shape_of("select a where (b, c) in ((1, 'x'), (2, 'y'), (3, 'z')) and f(b), (4)"),
            "selectawhere(b,c)in((null::int4,null))andf(b),(null::int4)");
  EXPECT_EQ(shape_of("select a where b = any($1)", {"{{1},{2}}"}), "selectawhereb=any(null)");
}

TEST(StatementTest, LeavesNoValueThatTheDerivationCouldGoBy) {
  EXPECT_EQ(shape_of("select 1 where a + 5 = 6 and b >= 1.5 and c like 'x%' limit 21 offset 40"),
            "selectnull::int4wherea+null::int4=:p0andb>=null::numericandclikenulllimit1offset1 6");
  EXPECT_EQ(shape_of("select 1 where a + 5 = 6 and b = x'41' and c = 'a\\'b'", {}, kMysqlSyntax),
            "select:c0wherea+:c1=:p0andb=:c3andc=:c4 6");
  EXPECT_EQ(shape_of("select a where b = 5.5::int and c = E'\\n' and d = $x$y$x$"),
            "selectawhereb=null::numeric::intandc=nullandd=null");
  EXPECT_EQ(shape_of("select case when a = 1 then b end group by case when a = 1 then b end"),
            "selectcasewhena=null::int4thenbendgroupbycasewhena=null::int4thenbend");
}

TEST(StatementTest, KeepsWhatIsNoValue) {
  for (std::string sql :
       {"select a::numeric(10, 2), substr(b, 1, 3), c ->> 'k' from t1 group by 1, 2 order by 3 desc, 1",
        "select distinct on (2) a where d > e - interval '1 day' group by rollup (1)"}) {
    const std::string shape = shape_of(sql);
    std::erase(sql, ' ');
    EXPECT_EQ(shape, sql);
  }
  EXPECT_EQ(shape_of("select a[1:n] where d > $1", {"Today 10:00"}), "selecta[null::int4:n]whered>'now'");
}

TEST(StatementTest, SeesHowFarAQueryCanExpand) {
  const auto expands = [](std::string_view pattern, int depth) {
    std::string sql = "a";
    for (int level = 0; level < depth; ++level) sql = fmt::format(fmt::runtime(pattern), sql);
    return may_expand_past(tokenize(sql, {}, kPostgresSyntax), 40'000);
  };
  for (const char* pattern :
       {"({}) between a and b", "{} between a and b is true", "case when {} then a end between a and b",
        "a between symmetric ({}) and b", "({}) in (a, b)", "(row({})).*", "(array[{}, a])[1] not in (a, b)"}) {
    EXPECT_FALSE(expands(pattern, 2)) << pattern;
    EXPECT_TRUE(expands(pattern, 17)) << pattern;
  }
  for (const char* pattern : {"({}) and a between b and c", "a in (b, c) or ({})", "a in (select t.*, b where {})"})
    EXPECT_FALSE(expands(pattern, 500)) << pattern;
}

// Whatever the text, its shape must lex as it did: with no word lost, and no parameter but its own.
TEST(StatementTest, NeitherHidesNorMakesUpAToken) {
  const Texts pieces{" ",  " ",    " t ", " t ", "=",  "-",  "-", "1",  ".5",   "'a'", "(",     ")",
                     ",",  " in ", ":",   "p0",  "$1", "?",  "/", "*",  "[",    "]",   "array", "any",
                     "::", "e",    "\"",  "`",   "#",  "\n", "$", "\\", "date", "'"};
  std::minstd_rand random(1);
  int accepted = 0;
  for (int round = 0; round < 20'000; ++round) {
    const Syntax& syntax = round % 2 == 0 ? kPostgresSyntax : kMysqlSyntax;
    std::string sql = "select ";
    for (auto count = random() % 12; count > 0; --count) sql += pieces[random() % pieces.size()];
    const auto tables_in = [&](std::string_view text) {
      return std::ranges::count_if(tokenize(text, Texts(12, "1"), syntax),
                                   [](const Token& token) { return token.is("t"); });
    };
    try {
      const Statement statement(sql, Texts(12, "1"), syntax);
      const db::SqlTemplate shape(statement.sql(statement.anchorable()), syntax.dialect);
      const auto is_anchor = [](const std::string& name) { return !name.starts_with('c'); };
      ASSERT_EQ(std::ranges::count_if(shape.parameters(), is_anchor), std::ssize(statement.arguments())) << sql;
      ASSERT_EQ(tables_in(shape.text()), tables_in(sql)) << sql;
      ++accepted;
    } catch (const Error&) {
      continue;
    }
  }
  EXPECT_GT(accepted, 8000);
}

TEST(StatementTest, DoesNotJoinTwoUsesOfACteByAList) {
  const std::string sql =
      "with c as (select a from t where a in ($1, 2)) select 1 from c, c d, u where u.a = d.a and u.b = 3";
  EXPECT_EQ(Statement(sql, Texts{"1"}, kPostgresSyntax).anchorable(), 0b10U);
}

TEST(StatementTest, RefusesWhatIsNoPlainRead) {
  EXPECT_EQ(shape_of("update t set a = 1"), "it is no SELECT.");
  EXPECT_EQ(shape_of(""), "it is no SELECT.");
  EXPECT_EQ(shape_of("select a from t FOR NO KEY UPDATE"), "it locks rows.");
  EXPECT_EQ(shape_of("select a from t lock in share mode", {}, kMysqlSyntax), "it locks rows.");
  for (const char* sql : {"select pg_advisory_xact_lock(7)", "select GET_LOCK('a', 0)"})
    EXPECT_EQ(shape_of(sql), "it takes or gives back a lock.");
  EXPECT_THAT(shape_of("select 't'::regclass::oid"), testing::HasSubstr("has a regclass"));
  EXPECT_EQ(shape_of("select a into u from t"), "it writes.");
  EXPECT_THAT(shape_of("select 1; delete from t"), testing::HasSubstr("several statements"));
  EXPECT_THAT(shape_of("select 'a"), testing::HasSubstr("not closed"));
  EXPECT_THAT(shape_of("select $2", {"1"}), testing::HasSubstr("the parameter 2, but 1 value"));
  EXPECT_THAT(shape_of("select \"\xff\""), testing::HasSubstr("UTF-8"));
  EXPECT_THAT(shape_of("select /*!50000 1 */", {}, kMysqlSyntax), testing::HasSubstr("/*!"));
  EXPECT_THAT(shape_of("select $1, $1, $1", {std::string(6 << 20, 'a')}), testing::HasSubstr("take over 16"));
  EXPECT_THAT(shape_of("select " + std::string(Statement::kLongest, 'a')), testing::HasSubstr("is over"));
}

TEST(FoldTest, GivesEqualValuesOneText) {
  using model::fold;
  using enum model::Folding;
  EXPECT_EQ(fold(numeral, "007.50"), fold(numeral, "7.5"));
  EXPECT_EQ(fold(numeral, "-0.0"), fold(numeral, "0"));
  EXPECT_NE(fold(numeral, "70"), fold(numeral, "7"));
  EXPECT_NE(fold(numeral, "-7"), fold(numeral, "7"));
  for (const char* odd : {"", " 7", "7abc", "1e3", "+7", "7.00000000000000000001"})
    EXPECT_FALSE(fold(numeral, odd)) << odd;
  EXPECT_EQ(fold(ascii, "Tea  "), "tea");
  EXPECT_FALSE(fold(ascii, "Téa"));
  EXPECT_FALSE(fold(ascii, "T\x01"));
}

TEST(MemoFormatTest, ReadsVersionOne) {
  using namespace std::string_literals;
  const Entry entry{{{"freshet:stamp-a-b", "c"}}, Micros(1), Micros(2), "x\0\n"s};
  const std::string text = "v1 0000000000000001 0000000000000002\nstamp a-b c\n\0x\0\n"s;
  EXPECT_EQ(entry.encode(), text);
  EXPECT_EQ(Entry::decode(text), entry);
  EXPECT_FALSE(Entry::decode("v2" + text.substr(2)));

  const model::Tracking tracking{"i", "m", {{model::Folding::numeral}, {model::Folding::none, "[tf]"}}, {0, 3}};
  const model::Manifest manifest{
      .memo = {"{}", {{"a", {{"select :p0", {"s"}}, tracking}}, {"b", {.refusal = "no", .malformed = true}}}}};
  EXPECT_EQ(model::Manifest::decode(manifest.encode()), manifest);
  EXPECT_EQ(tracking.stamp(3, Texts{"7.", "t"}), "freshet:stamp-i-35fdbd6581888333");
  EXPECT_EQ(model::Shape({"select :p0", {"s"}}).id(), "8e65c86b46b57b5f325534e62654f9a4");
}

}  // namespace
}  // namespace freshet::memo
