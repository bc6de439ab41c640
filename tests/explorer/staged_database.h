#pragma once

#include "db/database.h"
#include "explorer/stage.h"
#include "explorer/world.h"
#include "fakes/manual_clock.h"

namespace freshet::explorer {

/// Those of the scenario's Layout, with its `max_staleness`.
rules::Rules staged_rules(const Scenario& scenario);

/// The follower's link to the world's database and its log. Each query is a step.
class StagedDatabase final : public db::Database {
 public:
  /// What one of the world's alarms puts on the follower's clock. Nothing else comes near it.
  static constexpr Duration kAlarmJump = std::chrono::hours(1);

  StagedDatabase(Stage& stage, World& world, const fakes::ManualClock& clock);

  std::unique_ptr<db::ChangeLog> follow(const db::FollowOptions& options) override;
  std::vector<bool> visible(std::span<const model::TransactionId> transactions) override;
  db::Barrier barrier() override;
  void nudge() override {}
  db::Review review(db::Depth depth) override;
  void follow_shapes(std::span<const db::ShapeQuery> shapes) override { schema_ = schema_of_shapes(shapes); }
  bool never_written(model::RelationId /*relation*/) override { return false; }
  std::vector<db::FoundRow> lookup(model::LookupId query, std::span<const db::Values> arguments) override;
  std::vector<db::Ancestors> ancestors(model::LookupId entry, std::span<const db::Values> keys) override;

  /// Ends a wait for the log. Time does not pass by itself, so it is told whether one of the follower's short timers is
  /// running, and says whether that would find anything to do.
  std::function<bool(bool on_a_timer)> has_other_work = [](bool) { return false; };

  /// Takes the next barrier now.
  void take_barrier_early() { next_barrier_ = barrier().position.offset; }

 private:
  class Log;

  void query();

  Stage& stage_;
  World& world_;
  const fakes::ManualClock& clock_;
  std::shared_ptr<const db::Schema> schema_ = world_.layout.schema;
  std::uint64_t crashes_;
  Commits awaited_ = 0;
  model::Offset delivered_ = 0;
  std::optional<model::Offset> next_barrier_;
};

}  // namespace freshet::explorer
