#include "cli/lab_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace freshet::cli {
namespace {

using namespace std::chrono_literals;

/// Those of `catalog` that are named, in its order; all of it if none is.
template <class Item>
std::vector<const Item*> choose_named(std::span<const Item> catalog, const std::vector<std::string>& names,
                                      std::string_view noun) {
  std::vector<std::string> known;
  std::vector<const Item*> chosen;
  for (const Item& item : catalog) {
    known.emplace_back(item.name);
    if (names.empty() || std::ranges::find(names, item.name) != names.end()) chosen.push_back(&item);
  }
  for (const std::string& name : names) {
    if (std::ranges::find(known, name) != known.end()) continue;
    throw ConfigError(fmt::format("there is no {} {}.{} Choose from: {}.", noun, quoted(name),
                                  did_you_mean(name, known), join(known, ", ")));
  }
  return chosen;
}

Millis duration_flag(std::string_view flag, const std::string& text, Millis least, Millis most) {
  Millis duration{};
  try {
    duration = parse_duration(text);
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{}: {}", flag, error.what()));
  }
  if (duration >= least && duration <= most) return duration;
  throw ConfigError(fmt::format("{}: {} is out of range. Write from {} to {}.", flag, quoted(text),
                                format_duration(least), format_duration(most)));
}

lab::LoadSettings load_settings_of(const LabFlags& flags) {
  lab::LoadSettings settings = flags.load;
  // It is written so that NaN fails.
  if (const bool in_range = settings.write_share >= 0 && settings.write_share <= 1; !in_range) {
    throw ConfigError("--write-share is out of range. Write from 0 to 1, such as 0.1.");
  }
  if (flags.ttl) settings.ttl = duration_flag("--ttl", *flags.ttl, 1ms, 24h);
  if (flags.delay) settings.delay = duration_flag("--delete-delay", *flags.delay, 0ms, 5s);
  if (flags.reader_pause) settings.reader_pause = duration_flag("--reader-pause", *flags.reader_pause, 0ms, 5s);
  if (flags.duration) settings.duration = duration_flag("--duration", *flags.duration, 10ms, 10min);
  std::set<Millis> ttls;
  for (const std::string& ttl : flags.sweep_ttls) ttls.insert(duration_flag("--sweep-ttl", ttl, 1ms, 10min));
  if (!ttls.empty()) settings.sweep_ttls.assign(ttls.begin(), ttls.end());
  return settings;
}

}  // namespace

lab::LabPlan plan_lab(const LabFlags& flags) {
  lab::LabPlan plan{.settings = load_settings_of(flags)};
  if (!flags.explain.empty()) {
    plan.races = choose_named(lab::all_races(), {flags.explain.at(0)}, "race");
    plan.strategies = choose_named(lab::all_strategies(), {flags.explain.at(1)}, "strategy");
    return plan;
  }
  plan.strategies = choose_named(lab::all_strategies(), flags.strategies, "strategy");
  // Whoever names a race does not want to wait for all workloads, nor the reverse. But advice takes both.
  const bool one_kind = flags.races.empty() != flags.workloads.empty() && !flags.max_staleness;
  const bool runs_races = !flags.load_only && !(one_kind && flags.races.empty());
  const bool runs_load = !flags.races_only && !(one_kind && flags.workloads.empty());
  if (runs_races) plan.races = choose_named(lab::all_races(), flags.races, "race");
  if (runs_load) plan.workloads = choose_named(lab::all_workloads(), flags.workloads, "workload");
  // One strategy that needs the TTL, one that falls back on it, and one that does neither.
  const std::vector<std::string> swept{"ttl-only", "delete-after", "freshet"};
  plan.swept = choose_named(lab::all_strategies(), flags.strategies.empty() ? swept : flags.strategies, "strategy");
  if (!flags.max_staleness) return plan;
  plan.max_staleness = duration_flag("--max-staleness", *flags.max_staleness, 0ms, 24h);
  if (std::ranges::all_of(plan.workloads,
                          [](const auto* one) { return one->shape == lab::Workload::Shape::ttl_sweep; })) {
    throw ConfigError("--max-staleness judges by the workloads, and ttl-sweep does not count. Add another --workload.");
  }
  return plan;
}

}  // namespace freshet::cli
