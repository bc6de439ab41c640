#include "postgres/replication/snapshot.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace freshet::postgres {

Snapshot::Snapshot(std::string_view text) {
  const auto malformed = [text] { return FormatError(fmt::format("{} is not a snapshot", quoted(text))); };
  const auto without_epoch = [&malformed](std::string_view digits) {
    const auto xid = parse_integer<std::uint64_t>(digits);
    if (!xid) throw malformed();
    return static_cast<std::uint32_t>(*xid);
  };
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() != 3) throw malformed();
  xmax_ = without_epoch(parts[1]);
  for (const std::string_view xid : split(parts[2], ',')) running_.push_back(without_epoch(xid));
  std::ranges::sort(running_);
  count_ended_ = parse_integer<std::uint64_t>(parts[1]).value() - running_.size();
}

bool Snapshot::has_ended(std::uint32_t xid) const {
  // Transaction ids wrap around, and the server keeps those in use within half of the circle.
  return static_cast<std::int32_t>(xid - xmax_) < 0 && !std::ranges::binary_search(running_, xid);
}

}  // namespace freshet::postgres
