#include "model/origin.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "model/guard.h"

namespace freshet::model {
namespace {

// In the order of Origin::Kind.
constexpr std::array<std::string_view, 5> kOriginNames{"unknown", "loaded", "absent", "edited", "own"};

}  // namespace

Origin::Kind Origin::kind_in_guard(std::string_view guard) {
  const std::size_t bar = guard.find('|');
  if (!guard.starts_with(kWitnessPrefix) || bar == std::string_view::npos) return Kind::unknown;
  guard.remove_prefix(bar + 1);
  const auto* const name = std::ranges::find(kOriginNames, guard.substr(0, guard.find('|')));
  return name == kOriginNames.end() ? Kind::unknown : static_cast<Kind>(name - kOriginNames.begin());
}

Origin Origin::in_guard(std::string_view guard) {
  const Kind kind = kind_in_guard(guard);
  if (kind == Kind::unknown) return {};
  const std::vector<std::string_view> fields = split(guard, '|');
  const auto micros = fields.size() == 4 ? parse_integer<Micros::rep>(fields[2]) : std::nullopt;
  return micros ? Origin{kind, Micros(*micros), std::string(fields[3])} : Origin();
}

std::string Origin::guard(std::string_view token) const {
  return fmt::format("{}{}|{}|{}|{}", kWitnessPrefix, token, kOriginNames.at(static_cast<std::size_t>(kind)),
                     time.count(), basis);
}

}  // namespace freshet::model
