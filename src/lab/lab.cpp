#include "lab/lab.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lab/races/stage.h"
#include "lab/workloads/measure.h"
#include "redis/store/commands.h"
#include "sandbox/redis_server.h"

namespace freshet::lab {
namespace {

constexpr std::string_view kWouldChangeSettings =
    "it would change server settings, so it runs only on throwaway servers";

/// Each race of each strategy has a row of its own. The workloads come later, and use the same ones again.
RowId rows_for(const LabPlan& plan) {
  const auto races = static_cast<RowId>(plan.races.size() * plan.strategies.size());
  const bool many = !std::ranges::all_of(plan.workloads, &Workload::has_one_row);
  return std::max(races, many ? plan.settings.keys : 1);
}

/// Throws Unfit unless each server has `bytes` to spare, since a full one would evict the user's keys or refuse writes.
void require_room(Site& site, std::uint64_t bytes) {
  const redis::Endpoint& endpoint = site.redis().endpoint();
  std::vector<redis::Endpoint> servers{endpoint};
  if (endpoint.is_cluster()) {
    servers.clear();
    const std::shared_ptr<const redis::Layout> layout = site.redis().layout();
    for (const redis::Node& node : layout->nodes) servers.push_back(endpoint.at(node.host));
  }
  for (const redis::Endpoint& server : servers) {
    const std::string info = redis::Connection(server)
                                 .exchange(redis::Pipeline().add({"INFO", "memory"}), now() + kLabPatience)
                                 .front()
                                 .text;
    const auto limit = parse_integer<std::uint64_t>(redis::info_field(info, "maxmemory"));
    const auto used = parse_integer<std::uint64_t>(redis::info_field(info, "used_memory"));
    if (!limit || !used) throw Unfit("without INFO, the lab cannot tell whether its keys would evict yours");
    if (*limit != 0 && *used + bytes > *limit) {
      throw Unfit(
          fmt::format("Redis at {} has under {} left below maxmemory, so its keys could evict yours. Use another "
                      "Redis, or fewer --keys.",
                      server.address(), format_bytes(bytes)));
    }
  }
}

class Session {
 public:
  Session(const LabPlan& plan, const LabOptions& options, Site& site)
      : plan_(plan), options_(options), site_(site), throwaway_(site.options().throwaway) {
    results_.plan = plan;
    results_.servers = site.description();
    const auto is_latest = [](const StrategyInfo* strategy) {
      return strategy->mechanism == Mechanism::follower_latest;
    };
    if (throwaway_ == nullptr && site.table().dialect() == db::Dialect::postgres &&
        std::ranges::any_of(plan.strategies, is_latest))
      results_.servers += ", with no DDL trigger, which makes freshet-latest many times slower";
    results_.races.reserve(plan.races.size() * plan.strategies.size());
    for (const Race* race : plan.races) {
      for (const StrategyInfo* strategy : plan.strategies) results_.races.push_back({race, strategy});
    }
  }

  Results run() && {
    skip_what_cannot_run();
    run_races();
    for (const Workload* workload : plan_.workloads) {
      if (is_skipped(workload->name)) continue;
      if (workload->shape == Workload::Shape::ttl_sweep) {
        run_sweep();
      } else {
        run_workload(*workload);
      }
    }
    return std::move(results_);
  }

 private:
  void skip(std::string_view name, std::string_view reason) { results_.skipped.push_back({name, std::string(reason)}); }

  bool is_skipped(std::string_view name) const {
    return std::ranges::find(results_.skipped, name, &Skipped::name) != results_.skipped.end();
  }

  /// Runs `work` unless `name` has been skipped, and skips that from now on if the servers turn out to be unfit.
  void attempt(std::string_view name, const std::function<void()>& work) {
    site_.throw_if_stopped();
    try {
      if (!is_skipped(name)) work();
    } catch (const Unfit& error) {
      skip(name, error.what());
    }
  }

  void skip_what_cannot_run() {
    if (throwaway_ != nullptr) return;
    for (const Race* race : plan_.races) {
      if (race->needs == Race::Needs::commit_hold) skip(race->name, kWouldChangeSettings);
      if (race->needs == Race::Needs::replica)
        skip(race->name, "it pauses a replica, so it runs only on throwaway servers");
      if (race->needs == Race::Needs::snapshot && site_.redis().endpoint().is_cluster()) {
        skip(race->name, "a cluster cannot put several slots back in one step");
      }
    }
    for (const Workload* workload : plan_.workloads) {
      if (!workload->eviction.empty()) {
        skip(workload->name, kWouldChangeSettings);
      } else if (!workload->has_one_row()) {
        // With the guards, and what the allocator rounds up.
        attempt(workload->name, [&] { require_room(site_, std::uint64_t{2} * plan_.settings.keys * kWideValue); });
      }
    }
  }

  bool wants(Race::Needs needs) const {
    return std::ranges::any_of(plan_.races,
                               [&](const Race* race) { return race->needs == needs && !is_skipped(race->name); });
  }

  void run_races() {
    {
      const auto hold = wants(Race::Needs::commit_hold) ? throwaway_->make_commit_hold(site_.name()) : nullptr;
      run_races_with({.hold = hold.get()});
    }
    if (!wants(Race::Needs::replica)) return;
    options_.progress("starting a replica");
    const std::unique_ptr<Replica> replica = throwaway_->make_replica();
    run_races_with({.replica = replica.get()});
  }

  /// With a replica, the race that needs one. Without, the others, whose loads must not go there.
  void run_races_with(const Props& props) {
    const bool replicated = props.replica != nullptr;
    const Conditions conditions{.stepped = true, .replica_url = replicated ? props.replica->url() : ""};
    for (const StrategyInfo* strategy : plan_.strategies) {
      std::unique_ptr<Contender> contender;
      for (RowId row = 0; row < results_.races.size(); ++row) {
        RaceResult& result = results_.races[row];
        const Race& race = *result.race;
        if (result.strategy != strategy || (race.needs == Race::Needs::replica) != replicated || is_skipped(race.name))
          continue;
        attempt(strategy->name, [&] {
          if (!contender) {
            options_.progress(fmt::format("{}: {}", replicated ? race.name : "races", strategy->name));
            contender = options_.make_contender(site_, *strategy, conditions);
          }
          attempt(race.name, [&] {
            Stage stage(site_, *strategy, *contender, row, props);
            race.play(stage);
            result.timeline = stage.conclude();
          });
        });
      }
    }
  }

  void run_workload(const Workload& workload) {
    for (const StrategyInfo* strategy : plan_.strategies) {
      attempt(strategy->name, [&] {
        options_.progress(fmt::format("{}: {}", workload.name, strategy->name));
        results_.load.push_back(
            {&workload, strategy, measure_load(site_, options_.make_contender, *strategy, workload, plan_.settings)});
      });
    }
  }

  void run_sweep() {
    for (const StrategyInfo* strategy : plan_.swept) {
      for (const Millis ttl : plan_.settings.sweep_ttls) {
        attempt(strategy->name, [&] {
          options_.progress(fmt::format("ttl-sweep: {} at {}", strategy->name, format_duration(ttl)));
          results_.sweep.push_back(
              {strategy, ttl, measure_ttl(site_, options_.make_contender, *strategy, ttl, plan_.settings)});
        });
      }
    }
  }

  const LabPlan& plan_;
  const LabOptions& options_;
  Site& site_;
  Throwaway* throwaway_;
  Results results_;
};

}  // namespace

Results run_lab(const LabPlan& plan, const LabOptions& options, bool& left_behind) {
  SiteOptions where{.source_url = options.source_url,
                    .redis_url = options.redis_url,
                    .rows = rows_for(plan),
                    // A race has two writers, and the lab itself looks at the row meanwhile.
                    .connections = std::max(4U, plan.settings.threads + plan.settings.readers),
                    .stop = options.stop};
  std::unique_ptr<Throwaway> database;
  std::optional<sandbox::RedisServer> cache;
  if (options.source_url.empty()) {
    options.progress("starting throwaway servers");
    database = Throwaway::start(options.mysql);
    where.throwaway = database.get();
    where.source_url = database->url();
    where.redis_url = cache.emplace().url();
  }
  Site site(std::move(where), left_behind);
  if (!database) {
    options.announce(fmt::format("All that the lab makes has {} in its name, and is removed at the end.", site.name()));
  }
  return Session(plan, options, site).run();
}

}  // namespace freshet::lab
