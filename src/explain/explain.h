#pragma once

#include <stop_token>
#include <string>

#include "config/config.h"
#include "explain/explanation.h"
#include "journal/journal.h"

namespace freshet::explain {

struct ExplainOptions {
  /// Whoever asks may not read Redis or the database. The answer then holds no value, and no decoder is run.
  bool for_stranger = false;
  const journal::Journal* journal = nullptr;  ///< This process's, if it has one.
  std::stop_token stop;
};

/// `asked` is a key, a cached function, or the name of one of its values. In it, \xNN may stand for a byte. It opens
/// connections of its own, and says what it can without a server that is down. Throws Error.
Explanation explain(const config::Config& config, const std::string& asked, const ExplainOptions& options = {});

}  // namespace freshet::explain
