#include <future>
#include <thread>

#include "client/token.h"
#include "daemon/sync.h"
#include "drivers/drivers.h"
#include "follower/follower.h"
#include "lab/contenders/contenders.h"
#include "lab/contenders/lag_injector.h"
#include "lab/contenders/library_contenders.h"
#include "lab/contenders/log_access.h"
#include "lab/contenders/log_reader.h"
#include "redis/store/store.h"

namespace freshet::lab {
namespace {

/// Plain updates, and beside them the follower or a plain log reader.
class LogContender final : public Contender {
 public:
  LogContender(Site& site, const StrategyInfo& strategy, const Conditions& conditions, config::Config config)
      : site_(site),
        mechanism_(strategy.mechanism),
        conditions_(conditions),
        config_(std::move(config)),
        application_(make_library_contender(site, strategy, conditions)),
        access_(site, config_),
        forget_(site.undo("remove the Redis keys that match freshet:" + site.name() + ":*",
                          [this] { redis::remove_checkpoints(config_.redis, config_.name); })) {
    std::packaged_task<void(std::stop_token)> task([this](const std::stop_token& stop) { read_log(stop); });
    reading_ = task.get_future();
    reader_ = std::jthread(std::move(task));
    await("the log's reader to start", [this] { return lag_injector_.is_asked(); });
    await_helper();
  }

  Version read(RowId row) override { return application_->read(row); }
  std::optional<Version> peek(RowId row) override { return application_->peek(row); }
  Version write(RowId row) override { return application_->write(row); }

  void hold_helper(bool held) override {
    lag_injector_.set_shut(held);
    if (held) await("the log's reader to pause", [this] { return lag_injector_.is_asked(); });
  }

  void await_helper() override {
    if (!is_follower()) {
      await_log();
    } else if (const std::optional<std::string> reason = daemon::wait_for_follower(config_, kLabPatience)) {
      throw Error("the lab's follower is stuck: " + *reason);
    }
  }

  void await_log() override {
    const model::Offset end = client::from_token(site_.database().position()).offset;
    await("the log to be read", [&] { return lag_injector_.handled() >= end; });
  }

 private:
  bool is_follower() const { return mechanism_ == Mechanism::follower || mechanism_ == Mechanism::follower_latest; }

  void read_log(const std::stop_token& stop) {
    const auto open = [&] {
      return lag_injector_.fit(drivers::open_database(config_, false, stop), site_.interceptor(), stop);
    };
    if (!is_follower()) {
      read_log_plainly(site_, conditions_, mechanism_ == Mechanism::log_refresh, open, stop);
      return;
    }
    const auto store = [this] { return redis::open_store(config_.redis, config_.name, kLabPatience); };
    // None of the keys is stale yet, and a purge would SCAN all of a user's Redis.
    follower::follow(config_.rules, {.database = open, .store = store}, {.takeover = {.keep_existing = true}}, stop);
  }

  /// As Site::await(), but it throws what has ended the reader.
  void await(std::string_view subject, const std::function<bool()>& condition) {
    site_.await(subject, [&] {
      if (reading_.wait_for(Millis(0)) == std::future_status::ready) reading_.get();
      return condition();
    });
  }

  Site& site_;
  Mechanism mechanism_;
  Conditions conditions_;
  config::Config config_;
  std::unique_ptr<Contender> application_;
  LogAccess access_;
  Undo forget_;
  LagInjector lag_injector_;
  std::shared_future<void> reading_;
  std::jthread reader_;
};

}  // namespace

std::unique_ptr<Contender> make_log_contender(Site& site, const StrategyInfo& strategy, const Conditions& conditions,
                                              config::Config config) {
  return std::make_unique<LogContender>(site, strategy, conditions, std::move(config));
}

}  // namespace freshet::lab
