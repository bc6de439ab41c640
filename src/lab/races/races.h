#pragma once

#include <span>
#include <string_view>

namespace freshet::lab {

class Stage;

struct Race {
  enum class Needs { nothing, commit_hold, replica, snapshot };

  std::string_view name;
  std::string_view summary;
  void (*play)(Stage&) = nullptr;
  Needs needs = Needs::nothing;
};

std::span<const Race> all_races();

}  // namespace freshet::lab
