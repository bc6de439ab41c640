#include "reader/near/near_source.h"

#include <tuple>

namespace freshet::reader {
namespace {

/// The parser keeps each of these for as long as it has not changed.
auto patterns_of(const model::ParsedWatermark& mark) {
  return std::tie(mark.rules, mark.shapes, mark.pending, mark.deferred, mark.slots);
}

}  // namespace

void NearSource::advance(model::Evidence& next, Instant asked_at) {
  if (!evidence.parsed || !next.parsed || patterns_of(*evidence.parsed) != patterns_of(*next.parsed)) ++scope;
  std::swap(evidence, next);
  asked = asked_at;
}

model::Coverage NearSource::coverage_of(const Copy& copy) const {
  constexpr std::uint64_t kSpokenFor = 1;
  constexpr std::uint64_t kDeferred = 2;
  constexpr std::uint64_t kScope = 4;
  const model::ParsedWatermark* mark = evidence.parsed.get();
  if (mark == nullptr) return {};
  std::uint64_t known = copy.coverage.load(std::memory_order_relaxed);
  if (known / kScope != scope) {
    known =
        scope * kScope + (mark->speaks_for(copy.key) ? kSpokenFor : 0) + (mark->deferral_of(copy.key) ? kDeferred : 0);
    copy.coverage.store(known, std::memory_order_relaxed);
  }
  return {(known & kSpokenFor) != 0, (known & kDeferred) != 0 ? mark->deferral_of(copy.key) : std::nullopt};
}

}  // namespace freshet::reader
