#include "postgres/setup/publication_repairer.h"

#include <algorithm>

#include "base/log.h"

namespace freshet::postgres {

bool PublicationRepairer::mend() {
  using namespace std::chrono_literals;
  std::vector<SetupStep> steps = inspector_.plan(false).steps;
  const Instant began = now();
  bool changed = false;
  bool unfinished = false;
  std::set<Oid> stuck;
  // A restore puts the publication back by itself, and fails if it finds that done.
  const bool restoring =
      !steps.empty() &&
      connection_
              .query(
                  "select from pg_stat_activity where datname = current_database() and application_name = 'pg_restore'")
              .rows() > 0;
  // One that has only just ended may have left the catalog that the plan was made from half restored.
  if (!steps.empty() && !restoring && inspector_.refresh()) steps = inspector_.plan(false).steps;
  std::string failure = restoring ? "the publication is left alone while pg_restore runs" : "";
  for (const SetupStep& step : steps) {
    // Deletes wait meanwhile, so a long plan is done a part at a time.
    unfinished = changed && now() > began + 250ms;
    if (restoring || unfinished) break;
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
  pause_ = failure.empty() || unfinished ? Duration() : std::clamp<Duration>(2 * pause_, 500ms, restoring ? 1s : 30s);
  retry_at_ = failure.empty() && !unfinished ? Instant::max() : now() + pause_;
  return changed;
}

}  // namespace freshet::postgres
