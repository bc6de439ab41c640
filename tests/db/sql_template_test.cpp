#include "db/sql_template.h"

#include <gmock/gmock.h>

#include "support/labels.h"
#include "support/property.h"
#include "support/refusal.h"

namespace freshet::db {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

LABEL_FILE({quick});

std::string numbered_sql(std::string_view text) {
  return SqlTemplate(text).render([](std::size_t index) { return "$" + std::to_string(index + 1); });
}

std::string sql_refusal(const std::string& text) {
  return support::refusal_of([&] { return SqlTemplate(text); });
}

TEST(SqlTemplate, ReadsMysqlByItsOwnRules) {
  const SqlTemplate sql(R"(select `a:b;`, 'it\'s :no', "\" :no", $1, @v := 1--:x, :`Odd ``Name` # it's :no
    /* /* :no */ /*!80000 + :y */ -- :no; '
    limit:x;)",
                        Dialect::mysql);
  EXPECT_THAT(sql.parameters(), ElementsAre("x", "Odd `Name", "y"));
  EXPECT_THAT(support::refusal_of([] { return SqlTemplate("select ?", Dialect::mysql); }),
              HasSubstr("Name it instead"));
  EXPECT_THAT(support::refusal_of([] { return SqlTemplate("select `a", Dialect::mysql); }), HasSubstr("not closed"));
}

/// Pieces of SQL in which no colon begins a parameter and no semicolon ends the statement.
const std::vector<std::string> kSqlWithoutParameters{
    "x::text",
    "f(a := 1)",
    "':no;'",
    "'it''s :no'",
    R"('\')",
    R"(E'\' :no')",
    R"(e'\\')",
    "E'a' -- more\n '\\' :no'",
    R"(E'a' '\')",
    R"(date'\')",
    R"(U&'\0041 :no')",
    R"(U&":no")",
    R"("a "" :no")",
    "$$ :no ' ; $1 $$",
    "$tag$ $$ :no $t$ $tag$",
    "a$1 + b$c$",
    "1 /* :no /* ; ' */ :no */",
    "1 /*/ :no */",
    "1 -- :no ' ;\n",
    "1 -- :no\r",
    "a[1:n]",
    "a[lo:hi]",
    R"(a[f(x):"N"][b[1]:n])",
    "a[1 : n]",
};

TEST(SqlTemplate, NumbersEachParameterByItsFirstUse) {
  const std::string text = "select :b, :a_1, :b, :größe from t";
  EXPECT_THAT(SqlTemplate(text).parameters(), ElementsAre("b", "a_1", "größe"));
  EXPECT_EQ(numbered_sql(text), "select $1, $2, $1, $3 from t");
}

TEST(SqlTemplate, TakesAQuotedNameAsAParameter) {
  const std::string text = R"(select :"Odd Name", :"a""b", :"id", :id)";
  EXPECT_THAT(SqlTemplate(text).parameters(), ElementsAre("Odd Name", "a\"b", "id"));
  EXPECT_EQ(numbered_sql(text), "select $1, $2, $3, $3");
}

TEST(SqlTemplate, LeavesOtherColonsAlone) {
  for (const std::string& piece : kSqlWithoutParameters) {
    EXPECT_EQ(numbered_sql("select " + piece + ", :id"), "select " + piece + ", $1");
  }
}

TEST(SqlTemplate, FindsParametersBesideCastsAndInBrackets) {
  EXPECT_EQ(numbered_sql("select :id::int, x=:id"), "select $1::int, x=$1");
  EXPECT_EQ(numbered_sql("select array[:a,:b], t[:a], t[1+:b]"), "select array[$1,$2], t[$1], t[1+$2]");
  EXPECT_EQ(numbered_sql("select t[:lo:n], t[:lo : :hi]"), "select t[$1:n], t[$1 : $2]");
}

TEST(SqlTemplate, KeepsAParameterApartFromAWordThatTouchesIt) {
  EXPECT_EQ(numbered_sql(R"(select t[1] limit:"n"offset:m)"), "select t[1] limit $1 offset $2");
}

TEST(SqlTemplate, DropsAFinalSemicolonAndWhatFollowsIt) {
  EXPECT_EQ(numbered_sql("\n select :id ; -- done\n"), "select $1");
  EXPECT_EQ(SqlTemplate("select :id;;").text(), "select :id");
}

TEST(SqlTemplate, SaysWhatIsWrongWithABadOne) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "is empty"},
      {" /* nothing */ ;", "is empty"},
      {"select 'a''", "' that is not closed"},
      {R"(select E'a\')", "' that is not closed"},
      {R"(select "a)", "\" that is not closed"},
      {"select $a$ x $b$", "dollar-quoted"},
      {"select /* /* */ 1", "comment that is not closed"},
      {"select $1", "numbered parameter"},
      {"select 1; select 2", "one statement"},
      {R"(select :"")", "no name"},
      {std::string("select '\0'", 10), "NUL"},
      {std::string(SqlTemplate::kMaxBytes + 1, 'x'), "over 65536 bytes"},
  };
  for (const auto& [text, problem] : cases) EXPECT_THAT(sql_refusal(text), HasSubstr(problem)) << text;
}

TEST(SqlTemplate, FindsExactlyTheParametersPlantedAmongOtherPieces) {
  support::check_property([] {
    std::string text = "select 0";
    std::string expected = text;
    for (std::size_t count = support::pick_index(10); count > 0; --count) {
      const std::string& piece = kSqlWithoutParameters[support::pick_index(kSqlWithoutParameters.size())];
      text.append(",").append(piece).append(",:p");
      expected.append(",").append(piece).append(",$1");
    }
    RC_ASSERT(numbered_sql(text) == expected);
  });
}

TEST(SqlTemplate, RefusesACorruptTextOrLeavesNoParameterBehind) {
  int accepted = 0;
  support::check_property(
      [&] {
        const std::string text =
            support::pick_corruption(":a, " + support::pick_text(kSqlWithoutParameters, 4) + R"( + :"b c";)");
        if (sql_refusal(text) != support::kAccepted) return;
        ++accepted;
        const SqlTemplate sql(text);
        RC_ASSERT(text.find(sql.text()) != std::string::npos);
        RC_ASSERT(SqlTemplate(sql.text()).parameters() == sql.parameters());
        const std::string constant = sql.render([](std::size_t) { return "(0)"; });
        RC_ASSERT(SqlTemplate(constant).parameters().empty());
        RC_ASSERT(sql.parameters().empty() == (constant == sql.text()));
      },
      1000);
  EXPECT_GT(accepted, 200);
}

}  // namespace
}  // namespace freshet::db
