#include "explorer/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <unordered_set>

#include "base/log.h"
#include "explorer/cast.h"
#include "explorer/checks.h"
#include "explorer/write_behind.h"

namespace freshet::explorer {
namespace {

constexpr int kMostSteps = 2000;

/// How one run makes its choices.
struct Director {
  std::function<std::size_t(const std::vector<std::size_t>& ready)> pick_actor;  ///< Returns an index into `ready`.
  Choose choose;
  /// Whether the state is on the way that an earlier run took, which has checked it.
  std::function<bool()> retracing = [] { return false; };
  /// If not, the run ends.
  std::function<bool(const Stage&, const World&)> is_new = [](const Stage&, const World&) { return true; };
};

/// Returns the violation that it ran into, if any.
std::string run(const Scenario& scenario, const Director& director, std::vector<std::string>* steps = nullptr) {
  World world(scenario);
  Stage stage(director.choose, steps);
  cast(stage, world);
  if (steps != nullptr) steps->clear();
  for (int taken = 0; world.violation.empty(); ++taken) {
    const std::vector<std::size_t> ready = stage.ready();
    if (!director.retracing()) {
      if (!director.is_new(stage, world)) break;
      check_watermark(world);
      const auto is_fault = [&](std::size_t actor) { return stage.role(actor) == Stage::Role::fault; };
      if (world.violation.empty() && std::ranges::all_of(ready, is_fault)) {
        check_at_rest(world);
        check_write_behind_at_rest(world);
      }
      if (taken > kMostSteps) world.violation = "it never comes to rest";
    }
    if (ready.empty() || !world.violation.empty()) break;
    stage.step(ready[director.pick_actor(ready)]);
  }
  return world.violation;
}

Director director_from(const Choose& choose) {
  return {[choose](const std::vector<std::size_t>& ready) { return choose(ready.size()); }, choose};
}

std::string schedule_of(const Scenario& scenario, const Director& director) {
  std::vector<std::string> steps;
  const std::string violation = run(scenario, director, &steps);
  std::string text;
  for (std::size_t index = 0; index < steps.size(); ++index) text += fmt::format("{:3}. {}\n", index + 1, steps[index]);
  return text + "Violation: " + violation + "\n";
}

Director random_director(std::uint64_t seed) {
  // Races need one actor to stall while another takes many steps, so each run gives them very different speeds.
  struct Dice {
    std::mt19937_64 random;
    std::vector<std::uint64_t> speeds;
  };
  const auto dice = std::make_shared<Dice>(Dice{std::mt19937_64(seed)});
  const auto pick_actor = [dice](const std::vector<std::size_t>& ready) {
    auto& [random, speeds] = *dice;
    speeds.resize(std::max(speeds.size(), ready.back() + 1));
    std::uint64_t total = 0;
    for (const std::size_t actor : ready) {
      if (speeds[actor] == 0 || random() % 16 == 0) speeds[actor] = std::uint64_t{1} << (2 * (random() % 5));
      total += speeds[actor];
    }
    std::size_t index = 0;
    for (std::uint64_t roll = random() % total; roll >= speeds[ready[index]]; ++index) roll -= speeds[ready[index]];
    return index;
  };
  // The first way is the ordinary one. Taking it mostly keeps faults from being used up at the start.
  return {pick_actor, [dice](std::size_t count) { return dice->random() % 4 == 0 ? dice->random() % count : 0; }};
}

}  // namespace

Outcome explore_all(const Scenario& scenario) {
  log::set_level(log::Severity::off);
  // A fiber cannot be copied, so each run starts from the beginning and retraces the choices that lead to a new way.
  struct Fork {
    std::size_t taken = 0;
    std::size_t count = 0;
  };
  std::vector<Fork> path;
  std::size_t depth = 0;
  std::unordered_set<std::uint64_t> seen;
  const Choose choose = [&](std::size_t count) -> std::size_t {
    if (count == 1) return 0;
    if (depth == path.size()) path.push_back({0, count});
    return path[depth++].taken;
  };
  Director director = director_from(choose);
  director.retracing = [&] { return depth < path.size(); };
  director.is_new = [&](const Stage& stage, const World& world) {
    Fingerprint fingerprint;
    stage.describe(fingerprint);
    world.describe(fingerprint);
    return seen.insert(fingerprint.value()).second;
  };

  Outcome outcome;
  do {
    ++outcome.runs;
    outcome.violation = run(scenario, director);
    depth = 0;
    if (!outcome.violation.empty()) {
      outcome.schedule = schedule_of(scenario, director_from(choose));
      break;
    }
    while (!path.empty() && ++path.back().taken == path.back().count) path.pop_back();
  } while (!path.empty());
  outcome.states = seen.size();
  return outcome;
}

Outcome explore_some(const Scenario& scenario, std::uint64_t seed, std::uint64_t runs) {
  log::set_level(log::Severity::off);
  Outcome outcome;
  for (; outcome.runs < runs && outcome.violation.empty(); ++outcome.runs) {
    outcome.violation = run(scenario, random_director(seed + outcome.runs));
    if (!outcome.violation.empty()) outcome.schedule = schedule_of(scenario, random_director(seed + outcome.runs));
  }
  return outcome;
}

}  // namespace freshet::explorer
