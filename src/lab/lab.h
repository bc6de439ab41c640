#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "lab/contenders/contender.h"
#include "lab/results.h"

namespace freshet::lab {

struct LabOptions {
  std::string source_url;  ///< Both are empty for throwaway servers.
  std::string redis_url;
  bool mysql = false;  ///< Which throwaway database.
  MakeContender make_contender;
  std::function<void(const std::string&)> announce;  ///< Is told what users should know.
  std::function<void(const std::string&)> progress;  ///< Is told of each part as it begins.
  std::stop_token stop;
};

/// Runs the plan, and removes all that it made, also if it throws Stopped or another Error. If something could not be
/// removed, that has been logged, and `left_behind` is set.
Results run_lab(const LabPlan& plan, const LabOptions& options, bool& left_behind);

}  // namespace freshet::lab
