#include "base/time.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace freshet {

int millis_until(Instant deadline) {
  const Instant start = now();
  if (deadline <= start) return 0;
  return static_cast<int>(std::min<Millis::rep>(std::chrono::ceil<Millis>(deadline - start).count(), INT_MAX));
}

bool sleep_unless_stopped(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

Millis parse_duration(std::string_view text) {
  constexpr double kDay = 86'400'000;
  constexpr std::array<std::pair<std::string_view, double>, 6> kUnits{
      {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"min", 60'000}, {"h", 3'600'000}, {"d", kDay}}};
  const std::string_view trimmed = trim(text);
  double amount = 0;
  const auto [rest, failure] = std::from_chars(trimmed.begin(), trimmed.end(), amount, std::chars_format::fixed);
  const std::string_view unit = trim({rest, trimmed.end()});
  for (const auto& [name, millis] : kUnits) {
    if (failure != std::errc{} || unit != name || !(amount >= 0)) continue;
    if (amount * millis > 3650 * kDay) throw ConfigError(fmt::format("{} is longer than ten years.", quoted(text)));
    // Anything above zero stays above zero, since zero often means "off".
    return Millis(amount == 0 ? 0 : std::max(1LL, std::llround(amount * millis)));
  }
  throw ConfigError(
      fmt::format(R"({} is not a duration. Write a number and a unit (ms, s, m, h or d), such as "500ms" or "10m".)",
                  quoted(text)));
}

std::string format_duration(Duration duration) {
  const double millis = std::chrono::duration<double, std::milli>(duration).count();
  if (millis < 10) return fmt::format("{:.1f} ms", millis);
  if (millis < 1000) return fmt::format("{:.0f} ms", millis);
  if (millis < 120'000) return fmt::format("{:.1f} s", millis / 1000);
  if (millis < 7'200'000) return fmt::format("{:.0f} min", millis / 60'000);
  return fmt::format("{:.1f} h", millis / 3'600'000);
}

}  // namespace freshet
