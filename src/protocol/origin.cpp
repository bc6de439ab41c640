#include "protocol/origin.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "protocol/guard.h"

namespace freshet::protocol {
namespace {

// In the order of Origin::Kind.
constexpr std::array<std::string_view, 5> kOriginNames{"unknown", "loaded", "absent", "edited", "own"};

}  // namespace

Origin Origin::in_guard(std::string_view guard) {
  if (!guard.starts_with(kWitnessPrefix)) return {};
  const std::vector<std::string_view> fields = split(guard, '|');
  if (fields.size() != 4) return {};
  const auto* const name = std::ranges::find(kOriginNames, fields[1]);
  const auto micros = parse_integer<Micros::rep>(fields[2]);
  if (name == kOriginNames.end() || !micros) return {};
  return {static_cast<Kind>(name - kOriginNames.begin()), Micros(*micros), std::string(fields[3])};
}

std::string Origin::guard(std::string_view token) const {
  return fmt::format("{}{}|{}|{}|{}", kWitnessPrefix, token, kOriginNames.at(static_cast<std::size_t>(kind)),
                     time.count(), basis);
}

}  // namespace freshet::protocol
