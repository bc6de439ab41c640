#include "model/store/backlog.h"

#include <fmt/core.h>

#include "base/text.h"

namespace freshet::model {

EntryId EntryId::parse(std::string_view text) {
  const std::size_t dash = text.find('-');
  const auto millis =
      dash != std::string_view::npos ? parse_integer<std::uint64_t>(text.substr(0, dash)) : std::nullopt;
  const auto sequence = millis ? parse_integer<std::uint64_t>(text.substr(dash + 1)) : std::nullopt;
  if (!sequence) throw FormatError(fmt::format("{} is not an id such as 1700000000000-0", quoted(text)));
  return {*millis, *sequence};
}

std::string EntryId::text() const {
  return fmt::format("{}-{}", millis, sequence);
}

}  // namespace freshet::model
