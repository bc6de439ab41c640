#pragma once

#include <memory>
#include <optional>

#include "config/config.h"
#include "follower/log_translator.h"
#include "support/base_deployment.h"

namespace freshet::support {

/// The keys of one rule that some commits drop.
struct DroppedKeys {
  std::set<std::string> keys;
  std::set<model::KeyPattern> patterns;

  /// Those of `cached` that it has.
  Keys among(const Keys& cached) const;
};

/// A follower in this process that deletes nothing, and reads the log only when it is asked to.
class DropFeed : follower::KeySink {
 public:
  /// Sets the database up for `rules`, which are [[cache]] tables.
  DropFeed(const BaseDeployment& servers, const std::string& rules);

  const config::Config& config() const { return config_; }
  const db::Schema& schema() { return *watch_->mapper().schema(); }

  /// For each rule, what the commits since the last call drop.
  std::vector<DroppedKeys> take();

 private:
  void purge(const follower::Purges& purges) override;
  void mapped(std::span<const model::Entry> /*entries*/, rules::InvalidationBatch& /*invalidations*/) override {}
  void completed(std::span<const model::Entry> entries, rules::InvalidationBatch& invalidations,
                 bool looked_up) override;

  config::Config config_;
  std::unique_ptr<db::Database> database_;
  std::unique_ptr<db::ChangeLog> log_;
  std::optional<follower::SchemaWatch> watch_;
  SteadyClock clock_;
  std::optional<follower::LogTranslator> translator_;
  std::vector<DroppedKeys> dropped_;
};

/// A config with the deployment's servers.
config::Config config_for(const BaseDeployment& servers, const std::string& rules);

}  // namespace freshet::support
