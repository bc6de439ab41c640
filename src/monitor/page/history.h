#pragma once

#include <cstdint>
#include <optional>

#include "monitor/view.h"

namespace freshet::monitor {

/// One point of the page's charts. The counts are of all rules, since the start.
struct Moment {
  WallTime time;
  std::optional<Micros> watermark_age;
  std::uint64_t hits = 0;
  std::uint64_t reads = 0;
  std::uint64_t dropped_keys = 0;

  static Moment of(const View& view) {
    Moment moment{.time = std::chrono::system_clock::now(), .watermark_age = view.watermark_age()};
    for (std::size_t rule = 0; rule < view.subject.rules.size(); ++rule) {
      moment.dropped_keys += view.journal.of_rule(rule).dropped_keys;
      if (view.subject.stats == nullptr) continue;
      const reader::ReaderCounters& counts = view.subject.stats->of(view.subject.rules[rule]);
      const std::uint64_t hits = counts.hits;
      moment.hits += hits;
      moment.reads += hits + counts.misses + counts.bypasses;
    }
    return moment;
  }
};

using History = Ring<Moment>;

}  // namespace freshet::monitor
