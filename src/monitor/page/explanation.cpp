#include "monitor/page/explanation.h"

#include <algorithm>
#include <map>

namespace freshet::monitor {
namespace {

/// Compiles each pattern once, and only if some key has its prefix.
class KeyMatcher {
 public:
  explicit KeyMatcher(std::span<const std::string> keys) : keys_(keys) {}

  bool matches(const model::KeyPattern& pattern) {
    if (std::ranges::none_of(keys_, [&](const std::string& key) { return key.starts_with(pattern.prefix); }))
      return false;
    const auto [known, is_new] = answers_.try_emplace(pattern);
    if (is_new) {
      const model::PatternSet set(std::set{pattern});
      known->second = std::ranges::any_of(keys_, [&set](const std::string& key) { return set.matches(key); });
    }
    return known->second;
  }

  bool matches(const rules::InvalidationTrace& trace, const rules::InvalidationTrace::Step& step) {
    return std::ranges::any_of(keys_, [&](const std::string& key) { return trace.fits(step, key); }) &&
           (!step.is_pattern() || matches(trace.whole(step)));
  }

 private:
  std::span<const std::string> keys_;
  std::map<model::KeyPattern, bool> answers_;
};

template <class Condition>
std::vector<Clue> find_clues(const std::vector<std::shared_ptr<const AppliedBatch>>& batches, std::size_t most,
                             const Condition& condition) {
  std::vector<Clue> clues;
  for (const std::shared_ptr<const AppliedBatch>& batch : batches) {
    const std::vector<rules::InvalidationTrace::Step>& steps = batch->trace.steps();
    for (auto step = steps.rbegin(); step != steps.rend() && clues.size() < most; ++step) {
      if (condition(batch->trace, *step)) clues.push_back({batch, *step});
    }
  }
  return clues;
}

}  // namespace

Explanation explain(const Journal& journal, std::span<const std::string> keys, std::size_t most) {
  KeyMatcher matcher(keys);
  const std::vector<std::shared_ptr<const AppliedBatch>> batches = journal.batches().newest();
  Explanation found{
      .changes =
          find_clues(batches, most, [&](const auto& trace, const auto& step) { return matcher.matches(trace, step); }),
      .has_gaps = std::ranges::any_of(batches, [](const auto& batch) { return batch->trace.overflowed(); })};
  if (!batches.empty()) found.since = batches.back()->time;
  const auto covers = [&matcher](const model::Purge& purge) { return matcher.matches(purge.pattern); };
  for (const std::shared_ptr<const PurgeRecord>& record : journal.purges().newest()) {
    if (found.purges.size() < most && std::ranges::any_of(record->purges, covers)) found.purges.push_back(record);
  }
  return found;
}

std::vector<Clue> latest_changes(const Journal& journal, std::size_t most) {
  return find_clues(journal.batches().newest(most), most, [](const auto&, const auto&) { return true; });
}

}  // namespace freshet::monitor
