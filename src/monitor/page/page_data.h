#pragma once

#include <string>

#include "journal/questions.h"
#include "monitor/page/history.h"
#include "monitor/view.h"

namespace freshet::monitor {

// The JSON that page/page.js shows, which has the types. It is not an interface.

std::string overview_json(const View& view, const History& history);

/// Unless this process leads, it waits for the leader.
std::string activity_json(const Subject& subject, journal::Asker& leader);

}  // namespace freshet::monitor
