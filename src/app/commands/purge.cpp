#include <algorithm>
#include <set>
#include <thread>

#include "app/commands.h"
#include "app/one_rule.h"
#include "app/output.h"
#include "app/progress_bar.h"
#include "app/source.h"
#include "follower/removed_rules.h"
#include "protocol/sweeper.h"
#include "redis/store.h"
#include "rules/binding.h"
#include "rules/mapper.h"

namespace freshet::app {
namespace {

struct PurgeTarget {
  std::string name;
  std::set<protocol::KeyPattern> patterns;
};

PurgeTarget present_rule(const Config& config, const std::string& name) {
  // The schema says what the placeholders can match.
  const Config chosen = with_one_rule(config, name);
  const rules::Mapper mapper(chosen.rules, open_source(chosen)->fitting_schema(), {});
  return {chosen.rules.front().name, {mapper.pattern(0)}};
}

/// Those that a leader has had and `rules` lacks, whether or not the leader has been restarted since.
std::vector<protocol::RemovedRule> read_removed_rules(protocol::Store& store, const rules::Rules& rules) {
  protocol::Manifest manifest;
  try {
    manifest = protocol::Manifest::decode(store.read_checkpoint().manifest);
  } catch (const FormatError&) {
    return {};
  }
  for (const rules::Rule& rule : rules) manifest.rules.erase(definition_digest(rule));
  for (const auto& [definition, pattern] : manifest.rules)
    manifest.removed.push_back({manifest.outline_of(definition), pattern});
  return manifest.removed;
}

PurgeTarget removed_rule(const Config& config, const std::string& name, protocol::Store& store) {
  PurgeTarget target{.name = name};
  std::vector<std::string> known;
  for (const auto& [outline, pattern] : read_removed_rules(store, config.rules)) {
    const std::vector<std::string> names = follower::names_of_removed(outline);
    if (std::ranges::find(names, name) != names.end()) target.patterns.insert(pattern);
    known.insert(known.end(), names.begin(), names.end());
  }
  if (!target.patterns.empty()) return target;
  std::erase_if(known, [&config](const std::string& word) { return has_rule(config.rules, word); });
  const std::optional<std::string> removed = nearest(name, known);
  throw ConfigError(no_such_rule(config.rules, name) +
                    (removed ? fmt::format(" The nearest removed rule is {}.", quoted(*removed)) : ""));
}

}  // namespace

Outcome purge_command(const Config& config, const std::string& rule) {
  const std::unique_ptr<protocol::Store> store = redis::open_store(config.redis, config.name);
  const PurgeTarget target =
      has_rule(config.rules, rule) ? present_rule(config, rule) : removed_rule(config, rule, *store);

  const protocol::SteadyClock clock;
  protocol::Sweeper sweeper(*store, clock, config.sweep_rate);
  protocol::SweepList whole;
  for (const protocol::KeyPattern& pattern : target.patterns) whole.add(pattern, pattern);
  sweeper.sweep(whole);
  for (ProgressBar bar; const std::optional<Instant> due = sweeper.due();) {
    std::this_thread::sleep_until(*due);
    sweeper.step();
    bar.draw(sweeper.progress(), sweeper.found());
  }
  print_line("Dropped {} of {}.", counted(sweeper.found(), "key"), quoted(target.name));
  return Outcome::fine;
}

}  // namespace freshet::app
