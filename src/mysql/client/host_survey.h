#pragma once

#include <stop_token>
#include <string>

#include "db/split_brain.h"

namespace freshet::mysql {

/// It connects only when it is used. Throws ConfigError.
db::HostSurvey survey_hosts(const std::string& url, const std::stop_token& stop);

}  // namespace freshet::mysql
