#include "follower/shapes/shape_registry.h"

#include <gmock/gmock.h>

#include "fakes/empty_database.h"
#include "fakes/manual_clock.h"
#include "support/labels.h"

namespace freshet::follower {
namespace {

LABEL_FILE({quick});

/// Its shapes read no table, and it cannot look at one with the word poison.
class ShapesOnly final : public fakes::EmptyDatabase {
 public:
  void follow_shapes(std::span<const db::ShapeQuery> shapes) override {
    db::Schema next;
    for (const db::ShapeQuery& shape : shapes) {
      if (shape.sql.text().find("poison") != std::string::npos) throw db::LookupError("it is poison");
      next.derivations[next.derivations.size()] = {};
    }
    schema = std::make_shared<const db::Schema>(std::move(next));
  }
};

class ShapeRegistryTest : public testing::Test {
 protected:
  void SetUp() override { watch_.review(); }

  void ask(const std::string& sql) {
    registry_.take({std::string(model::Request::kTrack), model::Shape{sql}.encode()});
  }
  void keep(const std::string& sql) { registry_.take({std::string(model::Request::kKeep), model::Shape{sql}.id()}); }

  void settle() {
    while (registry_.due() <= clock_.now()) registry_.step();
  }

  /// Its incarnation, or why it has none, or "unknown".
  std::string state_of(const std::string& sql) {
    const auto& shapes = watch_.manifest().memo.shapes;
    const auto found = shapes.find(model::Shape{sql}.id());
    return found == shapes.end()    ? "unknown"
           : found->second.tracking ? found->second.tracking->incarnation
                                    : found->second.refusal;
  }

  ShapesOnly database_;
  fakes::ManualClock clock_;
  SchemaWatch watch_{{}, database_, {}, db::no_split_brain, std::make_shared<const db::MemoSettings>()};
  ShapeRegistry registry_{watch_, clock_};
};

TEST_F(ShapeRegistryTest, ForgetsUnusedShapesAndGivesThemOtherStampsOnTheirReturn) {
  ask("select a");
  ask("select b");
  settle();
  const std::string first = state_of("select a");
  const std::string second = state_of("select b");
  clock_.sleep(ShapeRegistry::kForgetAfter);
  keep("select b");
  settle();
  EXPECT_EQ(state_of("select a"), "unknown");
  EXPECT_EQ(state_of("select b"), second);
  ask("select a");
  settle();
  EXPECT_THAT(state_of("select a"), testing::AllOf(testing::SizeIs(first.size()), testing::Ne(first)));
}

TEST_F(ShapeRegistryTest, MakesRoomOnlyByAShapeThatIsIdle) {
  for (std::size_t number = 0; number < model::kMostShapes; ++number) ask(fmt::format("select a{}", number));
  settle();
  ask("select late");
  settle();
  EXPECT_EQ(state_of("select late"), "unknown");
  clock_.sleep(ShapeRegistry::kYieldAfter);
  for (std::size_t number = 1; number < model::kMostShapes; ++number) keep(fmt::format("select a{}", number));
  ask("select late");
  settle();
  EXPECT_NE(state_of("select late"), "unknown");
  EXPECT_EQ(state_of("select a0"), "unknown");
  EXPECT_EQ(watch_.shapes().size(), model::kMostShapes);
}

TEST_F(ShapeRegistryTest, SetsAsideAShapeThatCannotBeReadAndTriesItAgainLater) {
  for (const char* sql : {"select a", "select poison", "select 'open", "select b"}) ask(sql);
  registry_.take({std::string(model::Request::kTrack), "v9"});
  settle();
  EXPECT_EQ(watch_.shapes().size(), 2U);
  EXPECT_THAT(state_of("select poison"), testing::HasSubstr("it is poison"));
  EXPECT_THAT(state_of("select 'open"), testing::HasSubstr("not closed"));
  clock_.sleep(ShapeRegistry::kYieldAfter);
  settle();
  EXPECT_EQ(state_of("select poison"), "unknown");
}

}  // namespace
}  // namespace freshet::follower
