#pragma once

#include <cstdint>

#include "base/time.h"

namespace freshet::cli {

/// A bar on stderr, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void draw(double fraction, std::uint64_t keys);

 private:
  bool terminal_;
  Instant next_{};
};

}  // namespace freshet::cli
