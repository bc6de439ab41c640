#include "explorer/staged_database.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "model/watermark.h"

namespace freshet::explorer {

rules::Rules staged_rules(const Scenario& scenario) {
  rules::Rules rules = Layout::of(scenario.rules).rules;
  constexpr Millis kAllowed = std::chrono::duration_cast<Millis>(StagedDatabase::kAlarmJump) * 3 / 2;
  for (rules::Rule& rule : rules) rule.max_staleness = scenario.max_staleness ? kAllowed : Millis(0);
  return rules;
}

class StagedDatabase::Log final : public db::ChangeLog {
 public:
  Log(StagedDatabase& database, model::Offset from)
      : database_(database),
        world_(database.world_),
        holder_(++world_.log_holder),
        alarms_(world_.alarms),
        start_(std::max(from, world_.log_start)) {
    while (World::offset_of(next_) < start_) ++next_;
    if (from != 0 && world_.breaks(Breach::deferred_not_replayed)) {
      const model::Offset applied = model::Watermark::decode(world_.redis.read_watermark()).applied;
      while (World::offset_of(next_) < applied) ++next_;
    }
    database.stage_.record(fmt::format("takes the log from {}", start_), fmt::format("{} {}", holder_, alarms_));
    if (from != 0 && world_.breaks(Breach::gap_in_log_ignored)) start_ = from;
  }
  ~Log() override {
    if (held()) ++world_.log_holder;
  }

  model::Offset start() const override { return start_; }
  std::string gap() const override { return {}; }

  model::Batch take(Instant deadline) override {
    Stage& stage = database_.stage_;
    stage.pause([&] {
      return !held() || next_ < world_.log.size() || alarms_ != world_.alarms || deadline <= database_.clock_.now() ||
             (database_.awaited_ & world_.visible) != 0 ||
             database_.has_other_work(deadline < database_.clock_.now() + std::chrono::minutes(1));
    });
    if (!held()) throw ConnectionError("the log was cut off");
    database_.clock_.sleep(std::exchange(alarms_, world_.alarms) == world_.alarms ? Millis(25) : kAlarmJump);

    const std::size_t waiting = world_.log.size() - next_;
    model::Batch batch;
    Commits commits = 0;
    for (std::size_t count = waiting == 0 ? 0 : 1 + stage.choose(waiting); count > 0; --count, ++next_) {
      const Commit& commit = world_.log[next_];
      batch.entries.push_back({.transaction = commit.id, .commit = World::offset_of(next_), .changes = shown(commit)});
      stage.record({}, std::to_string(static_cast<int>(commit.write)) + (commit.logged ? "" : " in vain"));
      commits |= commit.id;
    }
    stage.record(commits == 0 ? "" : "gets " + spell(commits) + " from the log", std::to_string(alarms_));
    batch.through = database_.delivered_ = World::offset_of(next_);
    return batch;
  }

  void confirm(model::Offset offset) override {
    if (held() && world_.scenario.log_discarded) world_.log_start = std::max(world_.log_start, offset);
  }

 private:
  bool held() const { return holder_ == world_.log_holder; }

  std::vector<model::Change> shown(const Commit& commit) const {
    const bool hidden = (commit.write == Write::move_box && world_.breaks(Breach::relink_ignored)) ||
                        (commit.write == Write::move_part && world_.breaks(Breach::move_ignored));
    if (hidden || !commit.logged) return {};
    return {*commit.logged};
  }

  StagedDatabase& database_;
  World& world_;
  std::uint64_t holder_;
  std::uint64_t alarms_;
  model::Offset start_;
  std::size_t next_ = 0;
};

StagedDatabase::StagedDatabase(Stage& stage, World& world, const fakes::ManualClock& clock)
    : stage_(stage), world_(world), clock_(clock), crashes_(world.crashes) {
  stage.record({}, std::to_string(crashes_));
}

void StagedDatabase::query() {
  stage_.pause();
  if (crashes_ != world_.crashes) throw ConnectionError("the database closed the connection");
}

std::unique_ptr<db::ChangeLog> StagedDatabase::follow(const db::FollowOptions& options) {
  query();
  if (world_.log_holder % 2 == 1) throw db::LogBusy("another follower has the log");
  return std::make_unique<Log>(*this, options.from);
}

std::vector<bool> StagedDatabase::visible(std::span<const model::TransactionId> transactions) {
  query();
  awaited_ = 0;
  std::vector<bool> answers;
  for (const model::TransactionId transaction : transactions) {
    const auto id = static_cast<Commits>(transaction);
    answers.push_back((id & world_.visible) != 0 || world_.breaks(Breach::no_gate));
    if (!answers.back()) awaited_ |= id;
    stage_.record(fmt::format("{} {} at the gate", answers.back() ? "passes" : "holds", spell(id)));
  }
  return answers;
}

db::Barrier StagedDatabase::barrier() {
  if (!next_barrier_) query();
  model::Position position = world_.end_of_log();
  position.offset = std::exchange(next_barrier_, std::nullopt).value_or(position.offset);
  stage_.record(fmt::format("takes the barrier {}", position.offset));
  return {position};
}

db::Review StagedDatabase::review(db::Depth /*depth*/) {
  return {schema_};
}

std::vector<db::FoundRow> StagedDatabase::lookup(model::LookupId /*query*/, std::span<const db::Values> /*arguments*/) {
  query();
  if (world_.breaks(Breach::applied_ahead_of_lookup)) next_barrier_ = delivered_;
  const bool linked = !world_.shows(Write::remove_actor);
  stage_.record(linked ? "finds the actor in film 1" : "finds the actor in no film");
  if (!linked) return {};
  return {{.values = {"1"}}};
}

std::vector<db::Ancestors> StagedDatabase::ancestors(model::LookupId /*entry*/, std::span<const db::Values> keys) {
  query();
  if (world_.breaks(Breach::ancestors_trusted_before_barrier)) next_barrier_ = delivered_;
  const Shelves shelves = world_.shelves(world_.visible);
  std::vector<db::Ancestors> found;
  found.reserve(keys.size());
  // The keys come in the order of their addresses, which differs between runs.
  std::set<std::string> lines;
  for (const db::Values& key : keys) {
    const std::size_t part = std::stoul(key.at(0).value_or(""));
    const std::vector<model::Ancestor> above = shelves.ancestors_of(part);
    lines.insert(fmt::format("finds part {} below [{}]", part, fmt::join(above, " ")));
    found.emplace_back(above);
  }
  for (const std::string& line : lines) stage_.record(line);
  return found;
}

}  // namespace freshet::explorer
