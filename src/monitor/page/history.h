#pragma once

#include <cstdint>
#include <optional>

#include "monitor/view.h"

namespace freshet::monitor {

/// One point of the page's charts. The counts are of all rules and cached functions, since the start.
struct Moment {
  journal::WallTime time;
  std::optional<Micros> watermark_age;
  std::uint64_t hits = 0;
  std::uint64_t reads = 0;
  std::uint64_t dropped_keys = 0;

  static Moment of(const View& view) {
    Moment moment{.time = journal::wall_time(), .watermark_age = view.watermark_age()};
    for (const rules::Rule& rule : view.subject.rules()) {
      moment.dropped_keys += view.journal.drops_of({&rule.name, 1}).dropped;
      if (view.subject.stats == nullptr) continue;
      using Counters = reader::ReaderCounters;
      const cache::RuleStats& stats = *view.subject.stats;
      const std::uint64_t hits = stats.total(rule, &Counters::hits);
      moment.hits += hits;
      moment.reads += hits + stats.total(rule, &Counters::misses) + stats.total(rule, &Counters::bypasses);
    }
    if (view.subject.memo != nullptr) {
      const std::uint64_t hits = view.subject.memo->counters().hits;
      moment.hits += hits;
      moment.reads += hits + view.subject.memo->counters().misses;
    }
    return moment;
  }
};

using History = journal::Ring<Moment>;

}  // namespace freshet::monitor
