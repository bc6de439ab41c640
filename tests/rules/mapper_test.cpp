#include "rules/mapping/mapper.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "rules/keys/overlap.h"
#include "support/labels.h"

namespace freshet::rules {
namespace {

using model::Cell;
using model::Change;
using testing::ElementsAre;
using testing::IsEmpty;
using Cells = std::vector<std::string>;

LABEL_FILE({quick});

/// Rules on the table item (id integer, sku text, qty integer).
class Mapping : public testing::Test {
 protected:
  Mapper mapper_for(const std::vector<std::string>& keys, const std::vector<std::string>& columns = {}) {
    for (const std::string& key : keys) rules_.push_back({.key = KeyTemplate(key), .on = {{"item", columns}}});
    const model::Table item{.columns = {{"id", "\\d+"}, {"sku", ".*"}, {"qty", "\\d+"}}, .members = {{1, ""}}};
    return {rules_, std::make_shared<db::Schema>(db::Schema{.tables = {{"item", item}}}), {}};
  }

  static Drop drop_for(Mapper& mapper, const Cells& before, const Cells& after) {
    Change change{.kind = Change::Kind::update,
                  .relation = std::make_shared<model::Relation>(model::Relation{1, "item", {"id", "sku", "qty"}})};
    change.before = row_in(change, before);
    change.after = row_in(change, after);
    InvalidationBatch invalidations;
    mapper.map(change, invalidations);
    return invalidations.drops[0];
  }

  const Rules& rules() const { return rules_; }

 private:
  static model::Row row_in(Change& change, const Cells& cells) {
    model::Row row;
    for (const std::string& text : cells) {
      const Cell::Kind kind = text == "NULL" ? Cell::Kind::null : text == "?" ? Cell::Kind::unknown : Cell::Kind::value;
      row.push_back({kind, static_cast<std::uint32_t>(change.bytes.size()), static_cast<std::uint32_t>(text.size())});
      change.bytes += text;
    }
    return row;
  }

  Rules rules_;
};

TEST_F(Mapping, GivesTheOldKeyAndTheNewAndNoneForNull) {
  Mapper mapper = mapper_for({"sku:{sku}"});
  EXPECT_THAT(drop_for(mapper, {"1", "a", "5"}, {"1", "b*", "5"}).keys, ElementsAre("sku:a", "sku:b*"));
  EXPECT_THAT(drop_for(mapper, {"1", "NULL", "5"}, {"1", "", "5"}).keys, ElementsAre("sku:"));
}

TEST_F(Mapping, NarrowsAPatternByTheValuesThatAreKnown) {
  Mapper mapper = mapper_for({"stock:{qty}:{sku}"});
  const Drop drop = drop_for(mapper, {"1", "a.", "?"}, {"1", "a.", "5"});
  EXPECT_THAT(drop.keys, ElementsAre("stock:5:a."));
  EXPECT_THAT(drop.unsure, testing::HasSubstr("\"qty\""));
  const model::PatternSet swept(drop.patterns);
  EXPECT_TRUE(swept.matches("stock:77:a."));
  EXPECT_FALSE(swept.matches("stock:77:ab") || swept.matches("stock:all:a."));
}

TEST_F(Mapping, SkipsAnUpdateOnlyIfNeitherItsColumnsNorTheKeyCanHaveChanged) {
  Mapper mapper = mapper_for({"item:{id}"}, {"qty"});
  EXPECT_THAT(drop_for(mapper, {"1", "a", "5"}, {"1", "b", "5"}).keys, IsEmpty());
  EXPECT_THAT(drop_for(mapper, {"1", "a", "?"}, {"1", "b", "5"}).keys, ElementsAre("item:1"));
  EXPECT_THAT(drop_for(mapper, {"1", "a", "NULL"}, {"1", "a", "5"}).keys, ElementsAre("item:1"));
  EXPECT_THAT(drop_for(mapper, {"1", "a", "5"}, {"2", "a", "5"}).keys, ElementsAre("item:1", "item:2"));
}

TEST_F(Mapping, FindsRulesThatCanMatchOneKey) {
  const Mapper mapper = mapper_for({"item:{id}", "item:{id}:qty", "sku:{sku}", "sku:{sku}:qty"});
  EXPECT_THAT(find_overlaps(rules(), mapper), ElementsAre(testing::FieldsAre(2, 3, "sku:1:qty")));
}

}  // namespace
}  // namespace freshet::rules
