#include "lab/contenders/lag_injector.h"

#include <algorithm>
#include <utility>

namespace freshet::lab {

class LagInjector::Log final : public db::ChangeLog {
 public:
  Log(LagInjector& lag_injector, std::unique_ptr<db::ChangeLog> log, std::stop_token stop)
      : lag_injector_(lag_injector), log_(std::move(log)), stop_(std::move(stop)) {
    // What an earlier reader was given, it may have failed to handle.
    const std::lock_guard lock(lag_injector_.mutex_);
    lag_injector_.passed_ = 0;
  }

  model::Offset start() const override { return log_->start(); }
  std::string gap() const override { return log_->gap(); }
  model::Batch take(Instant deadline) override { return lag_injector_.take(*log_, deadline, stop_); }
  void confirm(model::Offset offset) override { log_->confirm(offset); }

 private:
  LagInjector& lag_injector_;
  std::unique_ptr<db::ChangeLog> log_;
  std::stop_token stop_;
};

class LagInjector::Fitted final : public db::Database {
 public:
  Fitted(LagInjector& lag_injector, std::unique_ptr<db::Database> database, QueryInterceptor& interceptor,
         std::stop_token stop)
      : lag_injector_(lag_injector),
        database_(std::move(database)),
        interceptor_(interceptor),
        stop_(std::move(stop)) {}

  std::unique_ptr<db::ChangeLog> follow(const db::FollowOptions& options) override {
    return std::make_unique<Log>(lag_injector_, database_->follow(options), stop_);
  }

  bool followed() override { return ask().followed(); }
  std::vector<bool> visible(std::span<const model::TransactionId> ids) override { return ask().visible(ids); }
  db::Barrier barrier() override { return ask().barrier(); }
  void nudge() override { ask().nudge(); }
  db::Review review(db::Depth depth) override { return ask().review(depth); }
  bool never_written(model::RelationId relation) override { return ask().never_written(relation); }

  std::vector<db::FoundRow> lookup(model::LookupId query, std::span<const db::Values> arguments) override {
    return ask().lookup(query, arguments);
  }

 private:
  db::Database& ask() {
    interceptor_.count_queries();
    return *database_;
  }

  LagInjector& lag_injector_;
  std::unique_ptr<db::Database> database_;
  QueryInterceptor& interceptor_;
  std::stop_token stop_;
};

std::unique_ptr<db::Database> LagInjector::fit(std::unique_ptr<db::Database> database, QueryInterceptor& interceptor,
                                               std::stop_token stop) {
  return std::make_unique<Fitted>(*this, std::move(database), interceptor, std::move(stop));
}

model::Batch LagInjector::take(db::ChangeLog& log, Instant deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  handled_ = std::max(handled_, passed_);
  asked_ = true;
  lock.unlock();
  model::Batch batch = log.take(deadline);
  lock.lock();
  if (!opened_.wait(lock, stop, [this] { return !shut_; })) throw Stopped();
  asked_ = false;
  passed_ = batch.through;
  return batch;
}

void LagInjector::set_shut(bool shut) {
  const std::lock_guard lock(mutex_);
  shut_ = shut;
  opened_.notify_all();
}

bool LagInjector::is_asked() const {
  const std::lock_guard lock(mutex_);
  return asked_;
}

model::Offset LagInjector::handled() const {
  const std::lock_guard lock(mutex_);
  return handled_;
}

}  // namespace freshet::lab
