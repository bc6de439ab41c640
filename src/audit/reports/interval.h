#pragma once

#include <cmath>
#include <cstdint>

namespace freshet::audit {

/// A share, from 0 to 1, and the range that holds the true one 95 times in 100.
struct Estimate {
  double rate = 0;
  double low = 0;
  double high = 1;
};

/// Wilson's score interval for `hits` among `drawn`, which unlike the textbook one is sound at no hits at all.
inline Estimate estimate_rate(std::uint64_t hits, std::uint64_t drawn) {
  constexpr double kZ = 1.959964;
  if (drawn == 0) return {};
  const auto count = static_cast<double>(drawn);
  const double rate = static_cast<double>(hits) / count;
  const double weight = kZ * kZ / count;
  const double middle = (rate + weight / 2) / (1 + weight);
  const double reach = kZ * std::sqrt((rate * (1 - rate) + weight / 4) / count) / (1 + weight);
  return {rate, hits == 0 ? 0 : middle - reach, hits == drawn ? 1 : middle + reach};
}

}  // namespace freshet::audit
