#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "audit/compare/rechecker.h"
#include "base/error.h"

namespace freshet::audit {

/// What became of the checks at one age.
struct AgeTally {
  Millis age{0};
  std::uint64_t consistent = 0;
  std::uint64_t inconsistent = 0;
  std::uint64_t undecided = 0;  ///< It cannot be compared, is wrong only by a later change, or was checked too late.
  std::uint64_t absent = 0;     ///< Those of the consistent that were not cached.

  bool operator==(const AgeTally&) const = default;
};

struct WatchOptions {
  std::vector<Millis> ages{std::chrono::seconds(1), std::chrono::seconds(10), std::chrono::seconds(60)};  ///< Rising.
  std::uint32_t rate = 100;  ///< The most keys a second to sample.
  /// A key is inconsistent at an age if it stays wrong from then for this long.
  RecheckOptions recheck{.grace = Millis(250)};
  /// Is told of each inconsistent key.
  std::function<void(const KeyVerdict&, Millis age)> found;
  /// Is told when a rule's `load` fails as a whole. Its keys are then undecided, and the other rules' go on.
  std::function<void(const Error&)> failed;
};

/// Samples the keys of changes, and checks each again at several ages.
class Watch {
 public:
  static constexpr std::size_t kMostSamples = 100'000;

  /// By the index of the rule; null for one that is not watched.
  using Routes = std::vector<std::shared_ptr<const rules::Route>>;

  Watch(Routes routes, CompareBatch compare_batch, const Clock& clock, WatchOptions options);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  /// These keys of a rule have changed just now. It does not wait for any server. Thread-safe.
  void changed(std::size_t rule, std::span<const std::string> keys);

  /// Does the checks that are due. After it has thrown Error, it goes on with later samples. For one thread.
  void step();

  /// Thread-safe.
  std::vector<AgeTally> tallies() const;

  /// When a key was last inconsistent at the greatest age. Thread-safe.
  std::optional<Instant> last_lasting() const;

 private:
  struct Sample {
    std::size_t rule = 0;
    Instant seen;
    bool changed_again = false;
    bool late = false;                 ///< This stage began too late for a right value to say anything of its age.
    std::size_t stage = 0;             ///< Zero is the look at once; then one for each age.
    std::optional<std::size_t> wrong;  ///< The fingerprint that it was stale with at the last stage.
  };

  std::map<std::size_t, std::vector<std::string>> take_due(std::size_t stage);
  void look_first(std::size_t rule, std::vector<std::string>& keys);
  void decide(const KeyVerdict& verdict);

  const Routes routes_;
  const CompareBatch compare_batch_;
  const Clock& clock_;
  const WatchOptions options_;
  std::optional<Rechecker> rechecker_;

  mutable std::mutex mutex_;
  std::unordered_map<std::string, Sample> samples_;
  std::vector<std::deque<std::string>> waiting_;  ///< For each stage, oldest first, or nearly.
  std::vector<AgeTally> tallies_;
  Instant next_sample_{};
  std::optional<Instant> last_lasting_;
};

}  // namespace freshet::audit
