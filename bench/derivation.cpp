#include <fmt/core.h>

#include "bench/benchmarks.h"
#include "bench/binlog_rig.h"
#include "bench/rig.h"
#include "config/config.h"
#include "drivers/drivers.h"
#include "rules/mapping/outline.h"

namespace freshet::bench {
namespace {

constexpr double kMostSecondsToDerive = 5;

/// The time that a new connection takes to learn all that it needs of the rules.
double time_schema(const std::string& url, const std::string& rules) {
  const config::Config config = config::parse_config(
      fmt::format("[source]\nurl = '{}'\n[redis]\nurl = 'redis://unused'\n{}", url, rules), "freshet.toml");
  const Instant began = now();
  const std::shared_ptr<const db::Schema> schema = drivers::open_source(config)->fitting_schema();
  const double seconds = in_seconds(now() - began);
  for (std::size_t rule = 0; rule < config.rules.size(); ++rule) {
    const rules::DependencyOutline outline = outline_dependencies(config.rules, *schema, rule);
    if (outline.verdict != rules::DependencyOutline::Verdict::exact || outline.entries.size() != 2)
      throw Error(fmt::format("the rule {} was not derived as it should be", config.rules[rule].name));
  }
  return seconds;
}

Figure derivation_figure(BaseRig& rig, std::string_view server, std::int64_t count) {
  std::string derived;
  std::string by_hand;
  for (std::int64_t rule = 0; rule < count; ++rule) {
    rig.execute(fmt::format("create table line{} (id int primary key, item_id int, amount int, note text)", rule));
    const std::string head = fmt::format("[[cache]]\nkey = 'line{}:{{id}}'\n", rule);
    derived += fmt::format(
        "{}load = 'select amount, version from line{} l join item on item.id = l.item_id where l.id = :id'\n", head,
        rule);
    by_hand += fmt::format(
        "{0}on = ['line{1}', {{ table = 'item', via = 'select id from line{1} where item_id = :id' }}]\n", head, rule);
  }
  const double theirs = time_schema(rig.source_url(), by_hand);
  const double ours = time_schema(rig.source_url(), derived);
  return {.name = fmt::format("{}, deriving {} rules", server, count),
          .value = fmt::format("{:.2f} s", ours),
          .peer = fmt::format("`on` by hand {:.2f} s", theirs),
          .ratio = fmt::format("{:.2f}", ours / theirs),
          .target = fmt::format("<= {} s", kMostSecondsToDerive),
          .met = ours <= kMostSecondsToDerive};
}

}  // namespace

Figures derivation(const Options& options) {
  const std::int64_t count = options.scaled(1000);
  Figures figures;
  {
    Rig rig({});
    figures.push_back(derivation_figure(rig, "PostgreSQL", count));
  }
  for (const mysql::Flavour flavour : BinlogRig::flavours()) {
    BinlogRig rig(flavour, {});
    figures.push_back(derivation_figure(rig, name_of(flavour), count));
  }
  return figures;
}

}  // namespace freshet::bench
