#pragma once

#include <memory>

#include "lab/contenders/contender.h"

namespace freshet::lab {

/// The part of a strategy that runs in the application, played by the library: all of a classic one or of `lease`, and
/// the reads and plain updates of one that follows the log. Not for the gateway's.
std::unique_ptr<Contender> make_library_contender(Site& site, const StrategyInfo& strategy,
                                                  const Conditions& conditions);

}  // namespace freshet::lab
