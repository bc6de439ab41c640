#include "daemon/statement_watch.h"

#include <algorithm>

#include "base/log.h"

namespace freshet::daemon {

void StatementWatch::reload(std::shared_ptr<const config::Config> config) {
  const std::lock_guard lock(mutex_);
  config_ = std::move(config);
}

std::vector<BrokenStatement> StatementWatch::broken() const {
  const std::lock_guard lock(mutex_);
  return broken_;
}

void StatementWatch::watch(const std::stop_token& stop) {
  // A statement can write to a table that no rule follows, whose changes no Router shows.
  constexpr Duration kLookEvery = std::chrono::seconds(10);
  std::pair<std::shared_ptr<const config::Config>, std::shared_ptr<const rules::Router>> seen;
  for (Instant next{}; sleep_unless_stopped(Millis(250), stop);) {
    std::unique_lock lock(mutex_);
    const std::pair present(config_, routes_.router());
    lock.unlock();
    if (present == seen && now() < next) continue;
    seen = present;
    next = now() + kLookEvery;
    try {
      take(broken_statements(*present.first, Statements::writes));
    } catch (const Error& error) {
      log::debug("cannot check the rules' statements: {}", error.what());
    }
  }
}

void StatementWatch::take(std::vector<BrokenStatement> broken) {
  const std::lock_guard lock(mutex_);
  for (const BrokenStatement& statement : broken) {
    if (std::ranges::count(broken_, statement) == 0) log::error("{}", statement.message);
  }
  if (broken.empty() && !broken_.empty()) log::info("every rule's `write` and `delete` runs again");
  broken_ = std::move(broken);
}

}  // namespace freshet::daemon
