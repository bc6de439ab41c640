#pragma once

#include <cstdint>
#include <string>

#include "explorer/scenario.h"

namespace freshet::explorer {

struct Outcome {
  std::uint64_t runs = 0;
  std::uint64_t states = 0;  ///< Distinct ones; only an exhaustive search counts them.
  std::string violation;     ///< Empty if there is none.
  std::string schedule;      ///< The numbered steps that lead to it.
};

/// Tries every order of steps and every fault, and stops at the first violation. States are told apart by a 64-bit
/// hash.
Outcome explore_all(const Scenario& scenario);

/// Tries `runs` random schedules.
Outcome explore_some(const Scenario& scenario, std::uint64_t seed, std::uint64_t runs);

}  // namespace freshet::explorer
