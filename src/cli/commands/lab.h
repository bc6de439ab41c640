#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "lab/workloads/load_settings.h"

namespace freshet::cli {

/// As they were typed. An empty list means all.
struct LabFlags {
  std::optional<std::string> source_url;
  std::optional<std::string> redis_url;
  bool mysql = false;

  bool json = false;
  std::optional<std::string> html;
  std::vector<std::string> explain;  ///< A race and a strategy.
  std::optional<std::string> max_staleness;

  std::vector<std::string> strategies;
  std::vector<std::string> races;
  std::vector<std::string> workloads;
  bool races_only = false;
  bool load_only = false;

  lab::LoadSettings load;  ///< The durations below go over it.
  std::optional<std::string> ttl;
  std::optional<std::string> delay;
  std::optional<std::string> reader_pause;
  std::optional<std::string> duration;
  std::vector<std::string> sweep_ttls;
};

ExitStatus lab_command(const LabFlags& flags, bool verbose);

}  // namespace freshet::cli
