#pragma once

#include "audit/watch/watch.h"
#include "monitor/metrics/exposition.h"
#include "monitor/view.h"

namespace freshet::monitor {

/// Their names and labels are an interface: see docs/monitoring.md.
void write_metrics(const View& view, Exposition& out);

void write_watch_metrics(const std::vector<audit::AgeTally>& stats, Exposition& out);

}  // namespace freshet::monitor
