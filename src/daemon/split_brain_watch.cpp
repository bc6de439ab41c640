#include "daemon/split_brain_watch.h"

#include "base/log.h"
#include "drivers/drivers.h"

namespace freshet::daemon {

SplitBrainWatch::SplitBrainWatch(const std::string& url) : has_surveyed_(!drivers::survey_hosts(url).has_rivals()) {
  if (!has_surveyed_) thread_ = std::jthread([this, url](const std::stop_token& stop) { survey(url, stop); });
}

db::SplitBrain SplitBrainWatch::split_brain() const {
  if (!thread_.joinable()) return db::no_split_brain;
  return [this] {
    const std::lock_guard lock(mutex_);
    return problem_;
  };
}

void SplitBrainWatch::await_first_survey(const std::stop_token& stop) const {
  std::unique_lock lock(mutex_);
  surveyed_.wait(lock, stop, [this] { return has_surveyed_; });
}

void SplitBrainWatch::survey(const std::string& url, const std::stop_token& stop) try {
  db::HostSurvey hosts = drivers::survey_hosts(url, stop);
  for (Duration pause{}; sleep_unless_stopped(pause, stop); pause = Millis(250)) {
    const std::string problem = hosts.split_brain();
    const std::lock_guard lock(mutex_);
    if (problem != problem_)
      problem.empty() ? log::info("the database no longer has two writable hosts") : log::error("{}", problem);
    problem_ = problem;
    has_surveyed_ = true;
    surveyed_.notify_all();
  }
} catch (const Stopped&) {
  log::debug("interrupted while asking the database's hosts");
}

}  // namespace freshet::daemon
