#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"

namespace freshet::memo {

/// Why a query is not tracked, and so its function's value is not stored.
class Untracked : public Error {
 public:
  enum class Cause : std::uint8_t { new_shape, no_leader, lease, session, statement, derivation, limit };
  static constexpr std::array<std::string_view, 7> kCauseNames{"new",       "no_leader",  "lease", "session",
                                                               "statement", "derivation", "limit"};

  Untracked(Cause cause, const std::string& reason) : Error(reason), cause_(cause) {}

  Cause cause() const { return cause_; }

  /// Whether the next call of the function is likely to meet it too.
  bool lasts() const { return cause_ >= Cause::session; }

 private:
  Cause cause_;
};

}  // namespace freshet::memo
