#include <algorithm>
#include <set>
#include <thread>

#include "base/output.h"
#include "cli/commands.h"
#include "cli/progress_bar.h"
#include "config/one_rule.h"
#include "daemon/sync.h"
#include "drivers/drivers.h"
#include "follower/deletes/asked_purges.h"
#include "follower/deletes/sweeper.h"
#include "follower/takeover/removed_rules.h"
#include "journal/questions.h"
#include "model/guard.h"
#include "model/merged_watermark.h"
#include "redis/store/requests.h"
#include "redis/store/store.h"
#include "rules/mapping/binding.h"
#include "rules/mapping/mapper.h"

namespace freshet::cli {
namespace {

struct PurgeTarget {
  std::string name;
  std::set<model::KeyPattern> patterns;
  bool may_be_indexed = false;
};

/// Has the leader list the purge, and how far it has got.
class Announcer {
 public:
  Announcer(const config::Config& config, const PurgeTarget& target)
      : leader_(config.redis, config.name), news_{.id = model::new_lease()} {
    for (const model::KeyPattern& pattern : target.patterns) news_.purges.insert({target.name, pattern});
    go_on(0);
  }

  void go_on(double progress) {
    if (now() < next_) return;
    next_ = now() + std::chrono::seconds(1);
    news_.progress = progress;
    leader_.tell(news_);
  }

  void finish() {
    news_.is_done = true;
    leader_.tell(news_);
  }

 private:
  journal::Asker leader_;
  journal::PurgeNews news_;
  Instant next_{};
};

PurgeTarget present_rule(const config::Config& config, const std::string& name) {
  // The schema says what the placeholders can match.
  const config::Config chosen = config::with_one_rule(config, name);
  const rules::Mapper mapper(chosen.rules, drivers::open_source(chosen)->fitting_schema(), {});
  return {chosen.rules.front().name, {mapper.pattern(0)}, follower::needs_index(mapper, 0)};
}

/// Those that a leader has had and `rules` lacks, whether or not the leader has been restarted since.
std::vector<model::RemovedRule> read_removed_rules(model::Store& store, const rules::Rules& rules) {
  model::Manifest manifest;
  try {
    manifest = model::Manifest::decode(store.read_checkpoint().manifest);
  } catch (const FormatError&) {
    return {};
  }
  for (const rules::Rule& rule : rules) manifest.rules.erase(definition_digest(rule));
  for (const auto& [definition, pattern] : manifest.rules)
    manifest.removed.push_back({manifest.outline_of(definition), pattern});
  return manifest.removed;
}

PurgeTarget removed_rule(const config::Config& config, const std::string& name, model::Store& store) {
  PurgeTarget target{.name = name};
  std::vector<std::string> known;
  for (const auto& [outline, pattern] : read_removed_rules(store, config.rules)) {
    const std::vector<std::string> names = follower::names_of_removed(outline);
    if (std::ranges::find(names, name) != names.end()) target.patterns.insert(pattern);
    known.insert(known.end(), names.begin(), names.end());
  }
  if (!target.patterns.empty()) return target;
  std::erase_if(known, [&config](const std::string& word) { return config::has_rule(config.rules, word); });
  const std::optional<std::string> removed = nearest(name, known);
  throw ConfigError(config::no_such_rule(config.rules, name) +
                    (removed ? fmt::format(" The nearest removed rule is {}.", quoted(*removed)) : ""));
}

/// Returns how many keys went; nothing unless a leader has an index of them, and sees it through.
std::optional<std::uint64_t> purge_by_leader(const config::Config& config, model::Store& store,
                                             const model::KeyPattern& whole, Announcer& announcer) {
  constexpr Duration kPatience = std::chrono::seconds(1);
  std::optional<model::Watermark> mark = daemon::read_watermark(store);
  if (!mark || mark->index.rules == 0) return std::nullopt;
  const std::string name = model::new_lease();
  redis::Requests(config.redis, config.name)
      .send({std::string(model::Request::kPurge), follower::AskedPurges::request_for(name, whole)});
  for (Instant deadline = now() + kPatience; now() < deadline; std::this_thread::sleep_for(Millis(10))) {
    const Micros as_of_before = mark->as_of;
    mark = daemon::read_watermark(store);
    // A scan may find keys in a stray slot that the leader has not heard of.
    if (!mark || !model::speaks_for_every_slot(*mark)) break;
    if (mark->report.purging) announcer.go_on(static_cast<double>(mark->report.purging->percent) / 100);
    const auto purge = mark->index.purges.find(name);
    if (purge == mark->index.purges.end()) continue;
    if (purge->second.done) return purge->second.keys;
    // A live leader moves `as_of` ten times a second. In a cluster it wavers by itself, but less.
    if (mark->as_of > as_of_before + Millis(20)) deadline = now() + kPatience;
  }
  return std::nullopt;
}

std::uint64_t purge_by_scan(const config::Config& config, model::Store& store, const PurgeTarget& target,
                            Announcer& announcer) {
  const SteadyClock clock;
  follower::Sweeper sweeper(store, clock, config.sweep_rate);
  model::SweepList whole;
  for (const model::KeyPattern& pattern : target.patterns) whole.add(pattern, pattern);
  sweeper.sweep(whole);
  for (ProgressBar bar; const std::optional<Instant> due = sweeper.due();) {
    std::this_thread::sleep_until(*due);
    sweeper.step();
    bar.draw(sweeper.progress(), sweeper.found());
    announcer.go_on(sweeper.progress());
  }
  if (store.strays() != nullptr && !store.strays()->absences().empty()) {
    throw ConnectionError(
        fmt::format("dropped {}, but a shard is down and keeps its own. Purge again once it is back. {}",
                    counted(sweeper.found(), "key"), store.strays()->absences().begin()->second));
  }
  return sweeper.found();
}

}  // namespace

ExitStatus purge_command(const config::Config& config, const std::string& rule) {
  const std::unique_ptr<model::Store> store = redis::open_store(config.redis, config.name);
  const bool is_rule = config::has_rule(config.rules, rule);
  const bool is_memo = !is_rule && config.memo && rule == "memo";
  const PurgeTarget target = is_memo   ? PurgeTarget{"cached functions", {model::all_stamps()}}
                             : is_rule ? present_rule(config, rule)
                                       : removed_rule(config, rule, *store);
  Announcer announcer(config, target);
  std::optional<std::uint64_t> dropped;
  if (target.may_be_indexed) dropped = purge_by_leader(config, *store, *target.patterns.begin(), announcer);
  if (!dropped) dropped = purge_by_scan(config, *store, target, announcer);
  announcer.finish();
  if (is_memo) {
    print_line("Dropped the values of all cached functions.");
  } else {
    print_line("Dropped {} of {}.", counted(*dropped, "key"), quoted(target.name));
  }
  return ExitStatus::fine;
}

}  // namespace freshet::cli
