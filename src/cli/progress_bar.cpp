#include "cli/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"

namespace freshet::cli {

ProgressBar::ProgressBar() : terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (terminal_) std::fputs("\n", stderr);
}

void ProgressBar::draw(double fraction, std::uint64_t keys) {
  constexpr std::size_t kWidth = 40;
  if (!terminal_ || (now() < next_ && fraction < 1)) return;
  next_ = now() + Millis(50);
  const auto filled = static_cast<std::size_t>(fraction * kWidth);
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  {}", std::string(filled, '#'), kWidth, 100 * fraction, counted(keys, "key"));
}

}  // namespace freshet::cli
