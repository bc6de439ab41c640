#include "postgres/mender.h"

#include <algorithm>

#include "base/log.h"

namespace freshet::postgres {

bool Mender::mend() {
  using namespace std::chrono_literals;
  bool changed = false;
  std::set<Oid> stuck;
  std::string failure;
  for (const Step& step : inspector_.plan(false).steps) {
    if (std::ranges::any_of(step.only_after, [&stuck](Oid id) { return stuck.contains(id); })) continue;
    try {
      connection_.execute(step.sql());
      log::info("done: {}", step.summary);
      changed = true;
    } catch (const SqlError& error) {
      if (failure.empty()) failure = fmt::format("could not {} ({})", step.summary, error.what());
      if (step.makes_safe) stuck.insert(*step.makes_safe);
      // Waiting for one lock after another would stall the follower.
      if (error.timed_out()) break;
    }
  }
  if (!failure.empty() && failure != last_failure_) log::warning("{}; will try again, or run `freshet setup`", failure);
  last_failure_ = failure;
  pause_ = failure.empty() ? Duration() : std::clamp<Duration>(2 * pause_, 500ms, 30s);
  retry_at_ = failure.empty() ? Instant::max() : now() + pause_;
  return changed;
}

}  // namespace freshet::postgres
