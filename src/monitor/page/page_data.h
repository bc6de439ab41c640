#pragma once

#include <string>

#include "monitor/page/history.h"
#include "monitor/view.h"

namespace freshet::monitor {

// The JSON that page/page.js shows, which has the types. It is not an interface.

std::string overview_json(const View& view, const History& history);

/// `typed` is a key, or what printable() makes of one.
std::string explanation_json(const Subject& subject, const Journal& journal, const std::string& typed);

}  // namespace freshet::monitor
