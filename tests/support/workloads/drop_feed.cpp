#include "support/workloads/drop_feed.h"

#include <fmt/core.h>

#include "drivers/drivers.h"

namespace freshet::support {

Keys DroppedKeys::among(const Keys& cached) const {
  const model::PatternSet matcher(patterns);
  Keys found;
  std::ranges::copy_if(cached, std::back_inserter(found),
                       [&](const std::string& key) { return keys.contains(key) || matcher.matches(key); });
  return found;
}

config::Config config_for(const BaseDeployment& servers, const std::string& rules) {
  return config::parse_config(fmt::format("[source]\nurl = '{}'\n{}\n[redis]\nurl = '{}'\n{}", servers.source_url,
                                          servers.source_settings, servers.redis_url, rules),
                              "freshet.toml");
}

DropFeed::DropFeed(const BaseDeployment& servers, const std::string& rules)
    : config_(config_for(servers, rules)), dropped_(config_.rules.size()) {
  drivers::open_source(config_)->set_up([](const std::string&) {});
  database_ = drivers::open_database(config_, false, {});
  if (!eventually([this] { return !database_->followed(); })) throw Error("an earlier follower still has the log");
  const model::Offset from = database_->barrier().position.offset;
  log_ = database_->follow({.from = from});
  watch_.emplace(config_.rules, *database_, model::Manifest());
  watch_->review();
  translator_.emplace(*database_, *log_, *watch_, clock_, static_cast<follower::KeySink&>(*this),
                      follower::TranslatorOptions{.from = from});
  take();
}

std::vector<DroppedKeys> DropFeed::take() {
  const model::Offset end = database_->barrier().position.offset;
  database_->nudge();
  for (const Instant deadline = now() + kPatience; translator_->handled() < end;) {
    if (now() > deadline) throw Error("the log does not get to its end");
    translator_->step(now() + Millis(10));
  }
  log_->confirm(end);
  return std::exchange(dropped_, std::vector<DroppedKeys>(config_.rules.size()));
}

void DropFeed::purge(const follower::Purges& purges) {
  for (const auto& [reason, list] : purges) {
    for (const model::Purge& purge : list) {
      for (std::size_t rule = 0; rule < dropped_.size(); ++rule) {
        if (config_.rules[rule].key.text() == purge.key_template) dropped_[rule].patterns.insert(purge.pattern);
      }
    }
  }
}

void DropFeed::completed(std::span<const model::Entry> /*entries*/, rules::InvalidationBatch& invalidations,
                         bool /*looked_up*/) {
  for (auto& [rule, drop] : invalidations.drops) {
    dropped_[rule].keys.insert(drop.keys.begin(), drop.keys.end());
    dropped_[rule].patterns.merge(drop.patterns);
  }
}

}  // namespace freshet::support
