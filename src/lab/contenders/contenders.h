#pragma once

#include <memory>

#include "config/config.h"
#include "lab/contenders/contender.h"

namespace freshet::lab {

/// See lab::MakeContender.
std::unique_ptr<Contender> make_contender(Site& site, const StrategyInfo& strategy, const Conditions& conditions);

/// The two that need a config, which has one rule for the site's table and keys.
std::unique_ptr<Contender> make_log_contender(Site& site, const StrategyInfo& strategy, const Conditions& conditions,
                                              config::Config config);
std::unique_ptr<Contender> make_gateway_contender(Site& site, config::Config config);

/// Runs `preparation`, and turns a server's refusal into lab::Unfit, unless the servers are the lab's own.
void prepare_or_skip(const Site& site, const std::function<void()>& preparation);

}  // namespace freshet::lab
