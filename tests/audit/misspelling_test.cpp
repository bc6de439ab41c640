#include <fmt/core.h>

#include <map>

#include "report.h"

namespace freshet::support {
namespace {

/// A column's type, what the database prints for its one row, and other spellings of that.
struct SpelledColumn {
  std::string type;
  std::string printed;
  Keys others;
};

const std::string kSomeUuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";

std::vector<SpelledColumn> spelled_columns(Brand brand) {
  std::vector<SpelledColumn> columns{{"int", "7", {"007", "+7", "7 ", "7.0"}},
                                     {"decimal(6, 2)", "0.50", {"0.5", "+.5", "00.500"}},
                                     {"date", "2024-03-01", {"2024-3-1", "20240301", "2024/03/01"}}};
  const auto add = [&columns](const std::vector<SpelledColumn>& more) {
    columns.insert(columns.end(), more.begin(), more.end());
  };
  if (brand == Brand::postgres) {
    add({{"citext", "Bob@x", {"bob@x"}},
         {"char(4)", "ab  ", {"ab"}},
         {"boolean", "t", {"true", "True", "1"}},
         {"uuid", kSomeUuid, {upper_case(kSomeUuid), "a0eebc999c0b4ef8bb6d6bb9bd380a11"}},
         {"timestamptz", "2024-03-01 12:00:00+00", {"2024-03-01T12:00:00.000Z", "2024-03-01 14:00:00+02:00"}}});
  } else {
    add({{"varchar(20) collate utf8mb4_general_ci", "Bob@x", {"bob@x", "Bob@x ", "Böb@x"}},
         {"enum('new', 'sold')", "sold", {"SOLD"}},
         {"int(4) zerofill", "0007", {"7"}},
         {"datetime", "2024-03-01 12:00:00", {"2024-03-01T12:00:00", "2024-03-01 12:00:00.000"}}});
  }
  return columns;
}

/// Each misspelled key's proper one.
std::map<std::string, std::string> misspelled_in(const AuditReport& report) {
  std::map<std::string, std::string> found;
  for (const nlohmann::json& finding : report.json.at("findings")) {
    if (finding.at("kind") == "misspelled") found[finding.at("key")] = finding.at("proper_key");
  }
  return found;
}

class Misspelling : public BrandTest {};
INSTANTIATE_TEST_SUITE_P(On, Misspelling, kEveryBrand, testing::PrintToStringParamName());

TEST_P(Misspelling, IsFoundInJustTheKeysThatOutliveAChange) {
  Site site(GetParam());
  if (is_postgres()) site.sql("create extension citext");
  std::string rules;
  std::string changes;
  Keys cached;
  std::map<std::string, std::string> misspelled;
  const auto add = [&](const std::string& name, const SpelledColumn& column, const std::string& on,
                       const std::string& condition = "k = :k") {
    site.sql(fmt::format("create table {0} (k {1} primary key, v int); insert into {0} values ('{2}', 1)", name,
                         column.type, column.printed));
    rules += rule(name + ":{k}", on,
                  fmt::format("delete_again = '0s'\naudit_load = 'select v from {} where {}'", name, condition));
    changes += fmt::format("update {} set v = 2;", name);
    cached.push_back(name + ":" + column.printed);
    for (const std::string& other : column.others) cached.push_back(fmt::format("{}:{}", name, other));
  };
  int number = 0;
  for (const SpelledColumn& column : spelled_columns(GetParam())) {
    const std::string name = fmt::format("t{}", ++number);
    add(name, column, "'" + name + "'");
    for (const std::string& other : column.others)
      misspelled[fmt::format("{}:{}", name, other)] = fmt::format("{}:{}", name, column.printed);
  }
  // The fix that the report gives.
  add("lowered", {is_postgres() ? "citext" : "varchar(20)", "Bob@x", {"bob@x"}},
      fmt::format("{{table = 'lowered', via = 'select {} as k'}}",
                  is_postgres() ? "lower(:k)" : "cast(lower(:k) as binary)"));
  add("padded", {"int", "7", {"007"}}, R"({table = 'padded', via = "select concat('00', cast(:k as char)) as k"})");
  // Each change to this one drops all its keys.
  add("wide", {is_postgres() ? "citext" : "varchar(20)", "Bob@x", {"bob@x"}}, "'wide'", "upper(k) = upper(:k)");
  site.servers().follow(rules);
  for (const std::string& key : cached) site.redis({"SETEX", key, "600", "1"});

  const AuditReport report(site.servers(), {"--grace", "0s"});
  EXPECT_EQ(report.status, 1);
  EXPECT_EQ(report.json.at("stale"), 0);
  EXPECT_EQ(report.json.at("misspelled"), misspelled.size());
  EXPECT_THAT(misspelled_in(report), testing::ContainerEq(misspelled));

  site.change(changes);
  Keys left = site.servers().keys();
  // Whether a `via` leaves the row's own spelling to be dropped too is no matter here.
  std::erase_if(left, [](const std::string& key) { return key == "lowered:Bob@x" || key == "padded:7"; });
  Keys expected;
  for (const auto& [key, proper] : misspelled) expected.push_back(key);
  EXPECT_THAT(left, testing::UnorderedElementsAreArray(expected));
}

TEST(MisspelledKeys, AreRepairedOnlyIfTheyAreSurelyTheRules) {
  Site site(Brand::mariadb);
  site.sql("insert into item values (3, 'Cup'), (4, 'cup')");
  site.servers().configure(item_rule("item:{id}", "audit_" + kLoadName) +
                           item_rule("id:{name}:{*}", "audit_load = 'select min(id) from item where name = :name'") +
                           item_rule("bare:{name}"));
  for (const auto& [key, value] : {std::pair("id:TEA:en", "1"),
                                   {"id:POT:en", "9"},
                                   {"id:cup:en", "3"},
                                   {"id:Cup:en", "3"},
                                   {"item:01", "tea"},
                                   {"bare:TEA", "x"}})
    site.redis({"SETEX", key, "600", value});
  site.redis({"MSET", "item:02", "old", "item:099", "no such row", "item:1:lock", "x"});
  const Keys before = site.servers().keys();

  const os::Finished audit = site.servers().freshet({"audit", "--grace", "0s"});
  EXPECT_THAT(audit.out,
              testing::ContainsRegex("\nid:TEA:en +misspelled +[0-9]+ min +.the key. +id:TEA:en +id:tea:en\n"));
  for (const char* line : {R"(No change to the row drops 1 misspelled key of "bare:{name}". Build the key from)",
                           R"(such as "item:099": it is not spelled as the rule's keys are)",
                           "4 fresh, 2 stale, 2 that cannot be compared; 0 with no TTL, 5 misspelled.",
                           "--repair does not delete 3 misspelled keys"}) {
    EXPECT_THAT(audit.out, HasSubstr(line));
  }
  const AuditReport report(site.servers(), {"--grace", "0s", "item:{id}"});
  EXPECT_THAT(report.findings,
              testing::UnorderedElementsAre("stale item:02", "misspelled item:01", "misspelled item:02"));
  EXPECT_EQ(report.json.at("findings").back().at("repairable"), false);

  site.servers().freshet({"audit", "--grace", "0s", "--repair"});
  EXPECT_THAT(site.servers().missing(before), testing::UnorderedElementsAre("id:TEA:en", "id:POT:en"));
  EXPECT_EQ(site.redis({"TTL", "item:02"}) + site.redis({"TTL", "item:099"}), "-1-1");
}

}  // namespace
}  // namespace freshet::support
