#pragma once

#include <stop_token>

namespace freshet::lab {

struct DemoOptions {
  bool mysql = false;
  bool once = false;  ///< It ends after the tour, and does not wait for `stop`.
};

/// Shows Freshet at work on throwaway servers. Throws Error.
void run_demo(const DemoOptions& options, const std::stop_token& stop);

}  // namespace freshet::lab
