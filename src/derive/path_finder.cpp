#include "derive/path_finder.h"

#include <algorithm>

#include "derive/references.h"

namespace freshet::derive {
namespace {

constexpr std::size_t kDeepestChoice = 4;
constexpr std::size_t kMostCases = 64;

/// Splits what is known of one reference into cases, where that binds more placeholders in each.
class CaseFinder {
 public:
  CaseFinder(SourceId reference, const Reads& reads, const std::vector<KeyParameter>& parameters, Budget& budget)
      : reference_(reference), reads_(reads), parameters_(parameters), budget_(budget) {}

  std::vector<JoinGraph> cases(const Facts& facts, std::size_t depth = 0) {
    budget_.spend(facts.equalities().size());
    JoinGraph graph(facts.equalities(), reads_.tables(), parameters_);
    const std::size_t bound = graph.bound(reference_);
    if (bound < parameters_.size() && depth < kDeepestChoice) {
      for (std::size_t choice = 0; choice < facts.choices().size() && budget_.spend(); ++choice) {
        if (std::vector<JoinGraph> found = split(facts, choice, bound, depth); !found.empty()) return found;
      }
    }
    return {std::move(graph)};
  }

 private:
  /// Empty unless each case binds more than `bound`.
  std::vector<JoinGraph> split(const Facts& facts, std::size_t choice, std::size_t bound, std::size_t depth) {
    std::vector<JoinGraph> all;
    for (std::size_t branch = 0; branch < facts.choices()[choice].size(); ++branch) {
      const Facts supposed = facts.supposing(choice, branch);
      const bool tells_more = supposed.equalities().size() > facts.equalities().size() ||
                              supposed.choices().size() >= facts.choices().size();
      if (!tells_more) return {};
      for (JoinGraph& graph : cases(supposed, depth + 1)) {
        if (graph.bound(reference_) <= bound || all.size() == kMostCases) return {};
        all.push_back(std::move(graph));
      }
    }
    return all;
  }

  SourceId reference_;
  const Reads& reads_;
  const std::vector<KeyParameter>& parameters_;
  Budget& budget_;
};

}  // namespace

std::vector<Path> find_paths(const Analysis& analysis, const Reads& reads,
                             const std::vector<KeyParameter>& parameters) {
  std::vector<Path> paths;
  Budget budget;
  for_each_reference(analysis, reads, budget, [&](SourceId reference, const Facts& facts) {
    for (const JoinGraph& graph : CaseFinder(reference, reads, parameters, budget).cases(facts)) {
      std::vector<Path> found = graph.paths(reference);
      found.front().watched = reads.columns(reference);
      found.front().why_wide = "no equality that can be trusted leads from all its rows to the key";
      if (facts.was_stopped())
        found.front().why_wide =
            "an equality does not pass through LIMIT, or an aggregate or a window by other columns";
      if (!analysis.unread.empty()) found.front().why_wide = analysis.unread;
      if (!budget.spend()) found.front().why_wide = "the query is too large to be followed through";
      std::ranges::move(found, std::back_inserter(paths));
    }
  });
  return paths;
}

}  // namespace freshet::derive
