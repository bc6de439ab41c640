#include <algorithm>

#include "base/output.h"
#include "cli/commands.h"
#include "cli/keyspace/misplaced_keys.h"
#include "daemon/diagnosis.h"
#include "daemon/mixed_ports.h"
#include "daemon/sync.h"
#include "drivers/drivers.h"
#include "follower/index/key_index.h"
#include "follower/takeover/rule_drift.h"
#include "follower/takeover/takeover.h"
#include "redis/store/store.h"
#include "rules/keys/overlap.h"

namespace freshet::cli {
namespace {

constexpr std::size_t kSampledPages = 10;

void print_matches(const config::Config& config, const rules::Mapper& mapper, const std::vector<std::string>& sample) {
  print_line("Of {} sampled from Redis at {}:", counted(sample.size(), "key"), config.redis.address());
  for (std::size_t rule = 0; rule < config.rules.size(); ++rule) {
    const model::KeyPattern& pattern = mapper.pattern(rule);
    const model::PatternSet matcher({pattern});
    std::size_t matches = 0;
    for (auto key = std::ranges::lower_bound(sample, pattern.prefix);
         key != sample.end() && key->starts_with(pattern.prefix); ++key) {
      matches += matcher.matches(*key) ? 1U : 0U;
    }
    print_line("{:>7} match {}", matches, config.rules[rule].name);
  }
}

void check_tracking(const config::Config& config, const rules::Mapper& mapper, model::Store& store,
                    std::vector<std::string>& warnings) {
  std::size_t rule = 0;
  while (rule < config.rules.size() && !follower::needs_index(mapper, rule)) ++rule;
  if (rule == config.rules.size() || config.index_memory == 0) return;
  try {
    store.track({});
  } catch (const model::TrackingLost& error) {
    warnings.push_back(fmt::format(
        "the keys of rules such as {} will go by slow sweeps, since they cannot be tracked: {}. Allow this user +hello "
        "+client|tracking +exists +ping +pubsub|numsub +subscribe &freshet:*, or set `index_memory = 0` under [redis].",
        quoted(config.rules[rule].name), error.what()));
  }
}

void check_memo(const db::MemoSettings& memo, db::Source& source, std::vector<std::string>& warnings) {
  const std::vector<db::TableOutline> tables = source.list_tables();
  std::vector<std::string> names;
  std::ranges::transform(tables, std::back_inserter(names), &db::TableOutline::name);
  for (const std::string& item : memo.tables) {
    const auto is_it = [&item](const db::TableOutline& table) {
      return db::MemoSettings::names(item, table.schema, table.bare_name, table.in_default_schema);
    };
    // On MySQL, only the tables of the URL's database are listed.
    const bool is_elsewhere = memo.dialect == db::Dialect::mysql && item.find('.') != std::string::npos;
    if (is_elsewhere || std::ranges::any_of(tables, is_it)) continue;
    warnings.push_back(fmt::format("{}: {} in `tables` under [memo] is no table yet.{}", memo.where, quoted(item),
                                   did_you_mean(item, names)));
  }
}

ExitStatus print_findings(const std::vector<std::string>& problems, const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) print_line("warning: {}", warning);
  for (const std::string& problem : problems) print_line("problem: {}", problem);
  print_line("{}, {}.", counted(problems.size(), "problem"), counted(warnings.size(), "warning"));
  return problems.empty() ? ExitStatus::fine : ExitStatus::finding;
}

}  // namespace

ExitStatus check_command(const config::Config& config) {
  const std::unique_ptr<db::Source> source = drivers::open_source(config);
  std::optional<redis::Connection> connection;
  try {
    connection.emplace(daemon::connect_to_redis(config.redis));
  } catch (const ConnectionError&) {
    // Nothing answers at the address of a gateway that has yet to start.
    const std::vector<std::string> clashes = daemon::port_clashes(config);
    if (clashes.empty()) throw;
    return print_findings(clashes, {});
  }
  redis::Connection& cache = *connection;
  auto [problems, warnings] = source->diagnose();
  // Without the settings and grants for it, there may be no position to take.
  const bool has_positions = problems.empty();
  if (std::string problem = drivers::survey_hosts(config.source_url).split_brain(); !problem.empty())
    problems.push_back(std::move(problem));
  const std::optional<db::LogState> log = source->log_state(config.retention_alarm);
  if (log && !log->retention_problem.empty()) problems.push_back(log->retention_problem);

  std::ranges::move(daemon::port_clashes(config), std::back_inserter(problems));

  const std::shared_ptr<const db::Schema> schema = source->schema();
  const rules::Mapper mapper(config.rules, schema, {});
  for (const auto& [first, second, key] : find_overlaps(config.rules, mapper)) {
    warnings.push_back(fmt::format(
        "{}: the rules {} and {} both match keys such as {}, so a sweep of one drops keys of the "
        "other. Give them different prefixes.",
        config.rules[second].where, quoted(config.rules[first].name), quoted(config.rules[second].name), quoted(key)));
  }
  if (config.memo) check_memo(*config.memo, *source, warnings);
  warnings.insert(warnings.end(), config.unused.begin(), config.unused.end());
  const std::vector<std::string> obstacles = daemon::redis_problems(config, cache);
  problems.insert(problems.end(), obstacles.begin(), obstacles.end());
  if (obstacles.empty()) {
    const daemon::ServingDiagnosis serving = daemon::diagnose_serving(config, *source, cache);
    problems.insert(problems.end(), serving.problems.begin(), serving.problems.end());
    problems.insert(problems.end(), serving.refusals.begin(), serving.refusals.end());
    warnings.insert(warnings.end(), serving.warnings.begin(), serving.warnings.end());
    const std::unique_ptr<model::Store> store = redis::open_store(config.redis, config.name);
    const KeySample sample = sample_keys(config.redis, kSampledPages);
    print_matches(config, mapper, sample.keys);
    const db::Diagnosis misplaced =
        find_misplaced_keys({config.rules, *schema, db::dialect_of(config.source_url)}, config.redis, sample);
    problems.insert(problems.end(), misplaced.problems.begin(), misplaced.problems.end());
    warnings.insert(warnings.end(), misplaced.warnings.begin(), misplaced.warnings.end());
    check_tracking(config, mapper, *store, warnings);
    const std::optional<model::Watermark> mark = daemon::read_watermark(*store);
    const std::string clash =
        mark && has_positions ? follower::name_clash(*mark, source->barrier().era, store->time()) : "";
    if (!clash.empty()) problems.push_back(clash);
    // Only warnings, since a config is checked before it is deployed.
    if (mark && clash.empty() && log && log->leader) {
      const follower::Drift drift = follower::DriftProbe(config.rules).read(*store, *mark).value_or(follower::Drift());
      std::ranges::move(drift.all(), std::back_inserter(warnings));
    }
  }

  return print_findings(problems, warnings);
}

}  // namespace freshet::cli
